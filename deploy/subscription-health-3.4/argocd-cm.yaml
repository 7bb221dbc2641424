# ../subscription-health, but Subscriptions without a gate keep the verdicts of Argo CD 3.4: an upgrade that waits for
# approval is Progressing, where 3.5 calls it Healthy. Change to the other one when you upgrade to 3.5.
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
    local by_state = {AtLatestKnown = not pending and "Healthy", UpgradeFailed = "Degraded"}
    return {status = status.conditions and by_state[status.state or ""] or "Progressing", message = status.state}
