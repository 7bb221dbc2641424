# Shows what a gate is waiting for in the result of the running sync, where the gate of a parent app reads it too.
# A script here replaces Argo CD's check for all Jobs, so the rest get Argo CD 3.4's verdicts and messages.
apiVersion: v1
kind: ConfigMap
metadata:
  name: argocd-cm
data:
  resource.customizations.health.batch_Job: |
    local found, ending = {}, nil
    for _, condition in ipairs((obj.status or {}).conditions or {}) do
      found[condition.type or ""] = condition
      if condition.type == "Complete" or condition.type == "Suspended" then
        ending = condition
      end
    end
    local function verdict(status, condition)
      return {status = status, message = condition and condition.message or ""}
    end
    local labels = obj.metadata.labels or {}
    -- Argo CD calls a resumed Job Healthy, which must not open a gate that has yet to speak.
    local gate = found.WavegateWaiting or (labels["app.kubernetes.io/managed-by"] == "wavegate" and {})
    if found.Failed and gate and gate.status == "True" then
      return verdict("Degraded", {message = (found.Failed.message or "") .. "; it was " .. (gate.message or "waiting")})
    end
    if found.Failed then
      return verdict("Degraded", found.Failed)
    end
    if found.Suspended and found.Suspended.status == "True" then
      return verdict("Suspended", gate and {message = "the gate's Job is suspended"})
    end
    if not gate then
      return verdict(ending and "Healthy" or "Progressing", ending)
    end
    if not found.Complete then
      return verdict("Progressing", gate)
    end
    -- A sync result keeps its last message until it is given another.
    return verdict("Healthy", gate.status == "False" and gate or {message = "open"})
