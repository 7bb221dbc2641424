# A trigger and a template for Argo CD Notifications that quote a failed gate's reason. Subscribe an app with
# notifications.argoproj.io/subscribe.on-gate-failed.<service>: <recipient>
apiVersion: v1
kind: ConfigMap
metadata:
  name: argocd-notifications-cm
data:
  trigger.on-gate-failed: |
    - when: >-
        app.status.operationState?.phase == 'Failed' and
        any(app.status.operationState.syncResult?.resources ?? [], {.hookPhase == 'Failed' and .name startsWith 'wavegate-'})
      oncePer: app.status.operationState.startedAt
      send: [gate-failed]
  template.gate-failed: |
    message: |
      A gate stopped the sync of {{.app.metadata.name}}.
      {{- range .app.status.operationState.syncResult.resources}}
      {{- if and (eq .kind "Job") (hasPrefix "wavegate-" .name) (eq (toString .hookPhase) "Failed")}}
      {{.name}}: {{.message}}
      {{- end}}
      {{- end}}
      {{.context.argocdUrl}}/applications/{{.app.metadata.name}}?operation=true
    email:
      subject: A gate stopped the sync of {{.app.metadata.name}}
