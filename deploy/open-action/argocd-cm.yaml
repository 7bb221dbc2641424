# Adds `open-gate` to the menu of a waiting gate's Job in Argo CD's UI.
apiVersion: v1
kind: ConfigMap
metadata:
  name: argocd-cm
data:
  resource.customizations.actions.batch_Job: |
    mergeBuiltinActions: true
    discovery.lua: |
      local labels = obj.metadata.labels or {}
      if labels["app.kubernetes.io/managed-by"] ~= "wavegate" then return {} end
      return {["open-gate"] = {disabled = (obj.status or {}).active == nil}}
    definitions:
      - name: open-gate
        action.lua: |
          obj.metadata.annotations["wavegate.io/open"] = "the open-gate action in Argo CD"
          return obj
