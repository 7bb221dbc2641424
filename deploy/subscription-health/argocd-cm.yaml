# Leaves gated Subscriptions to their gate. Argo CD's own check fails a sync on conditions that OLM also sets during a
# healthy upgrade. A script here replaces that check for all Subscriptions, so the rest get Argo CD 3.5's verdicts.
# On an older Argo CD that changes one of them: see ../subscription-health-3.4.
apiVersion: v1
kind: ConfigMap
metadata:
  name: argocd-cm
data:
  resource.customizations.health.operators.coreos.com_Subscription: |
    if (obj.metadata.annotations or {})["wavegate.io/fingerprint"] then
      return {status = "Healthy", message = "wavegate's gate judges this Subscription"}
    end
    local status = obj.status or {}
    local failures = {CatalogSourcesUnhealthy = true, InstallPlanFailed = true, ResolutionFailed = true}
    local pending
    for _, condition in ipairs(status.conditions or {}) do
      local raised = condition.status == "True"
      local lost_plan = condition.type == "InstallPlanMissing" and condition.reason ~= "ReferencedInstallPlanNotFound"
      if lost_plan or (raised and failures[condition.type]) then
        return {status = "Degraded", message = condition.message or condition.type}
      end
      if raised and condition.type == "InstallPlanPending" then pending = condition end
    end
    local is_manual_upgrade = (obj.spec or {}).installPlanApproval == "Manual" and status.installedCSV
    local awaits_approval = is_manual_upgrade and pending and pending.reason == "RequiresApproval"
    if awaits_approval and (status.state == "UpgradePending" or status.state == "AtLatestKnown") then
      return {status = "Healthy", message = "The operator is installed, and its upgrade waits for approval"}
    end
    local by_state = {AtLatestKnown = not pending and "Healthy", UpgradeFailed = "Degraded"}
    return {status = status.conditions and by_state[status.state or ""] or "Progressing", message = status.state}
