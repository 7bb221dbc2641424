# Leaves gated Subscriptions to their gate. Argo CD's own check fails a sync at a catalog's hiccup, and holds it
# for ever at an unapproved upgrade. A script here replaces that check for all, so the rest get Argo CD 3.4's verdicts.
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
    local raised = {}
    for _, condition in ipairs(status.conditions or {}) do
      raised[condition.type] = condition.status == "True"
      local lost_plan = condition.type == "InstallPlanMissing" and condition.reason ~= "ReferencedInstallPlanNotFound"
      if lost_plan or (failures[condition.type] and raised[condition.type]) then
        return {status = "Degraded", message = condition.message or condition.type}
      end
    end
    local by_state = {AtLatestKnown = not raised.InstallPlanPending and "Healthy", UpgradeFailed = "Degraded"}
    return {status = status.conditions and by_state[status.state or ""] or "Progressing", message = status.state}
