# The cgroups of tests/harness/cluster, which sources this.
# Under v1 the cluster lives below the caller's cgroups, and so within the caller's limits.
# Under v2 a cgroup that holds a process cannot pass controllers on, and the caller's holds the caller. So each cluster
# gets a cgroup at the top, as a container would.
# shellcheck shell=bash

CGROUPS=/sys/fs/cgroup
OWN_CGROUP=$CGROUPS/wavegate-$(cksum <<<"$STATE" | cut -d' ' -f1)
V2_CONTROLLERS=(cpu memory pids)

cgroup_v2() { [ -e $CGROUPS/cgroup.controllers ]; }

cgroups_usable() {
  cgroup_v2 || return 0
  local controller
  for controller in "${V2_CONTROLLERS[@]}"; do grep -qw "$controller" $CGROUPS/cgroup.controllers || return 1; done
  # The machine's root has no type, and may hold processes. A container's root may not.
  [ -w $CGROUPS ] && { [ ! -e $CGROUPS/cgroup.type ] || ! grep -q . $CGROUPS/cgroup.procs; }
}

pass_controllers_on() { echo "${V2_CONTROLLERS[@]/#/+}" >$CGROUPS/cgroup.subtree_control; }

# join_cgroup CHILD
join_cgroup() { ! cgroup_v2 || echo $$ >"$OWN_CGROUP/$1/cgroup.procs"; }

# Runs before the cgroup namespace is made, because that takes the current cgroup as its root.
create_cgroup() {
  cgroup_v2 || return 0
  pass_controllers_on
  mkdir -p "$OWN_CGROUP/daemons"
  join_cgroup .
}

# Runs inside the namespaces, and leaves only the cluster's part of the hierarchy in view.
mount_cgroups() {
  if cgroup_v2; then
    join_cgroup daemons
    umount --recursive $CGROUPS
    mount -t cgroup2 cgroup2 $CGROUPS
    pass_controllers_on
    return
  fi
  umount --recursive $CGROUPS
  mount -t tmpfs tmpfs $CGROUPS
  local controller
  for controller in cpu cpuacct cpuset memory devices freezer blkio pids; do
    mkdir $CGROUPS/$controller && mount -t cgroup -o $controller cgroup $CGROUPS/$controller
  done
  rmdir $CGROUPS/*/k8s.io/*/ 2>/dev/null || true # emptied by earlier runs
}

# Fails until the last process in it has ended.
remove_cgroup() { [ ! -d "$OWN_CGROUP" ] || find "$OWN_CGROUP" -type d -delete; }
