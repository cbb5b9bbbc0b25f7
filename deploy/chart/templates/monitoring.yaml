{{- $monitoring := .Values.monitoring }}
{{- $labels := merge (dict "app.kubernetes.io/name" "cascadegc") $monitoring.labels }}
{{- if $monitoring.serviceMonitor }}
---
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  name: cascadegc
  namespace: cascadegc-system
  labels: {{ toJson $labels }}
spec:
  selector:
    matchLabels: {app.kubernetes.io/name: cascadegc}
  endpoints:
    - port: http
      {{- if or .Values.journal.enabled .Values.trash.enabled }}
      scheme: https
      {{- with $monitoring.tlsConfig }}
      tlsConfig: {{ toJson . }}
      {{- else }}
      tlsConfig:
        serverName: cascadegc.cascadegc-system.svc
        ca:
          secret: {name: {{ quote .Values.journal.tlsSecret }}, key: ca.crt}
      {{- end }}
      {{- end }}
{{- end }}
{{- if $monitoring.alerts }}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: cascadegc
  namespace: cascadegc-system
  labels: {{ toJson $labels }}
spec:
  {{- .Files.Get "generated/alerts.yaml" | nindent 2 }}
{{- end }}
{{- if $monitoring.dashboard }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: cascadegc-dashboard
  namespace: cascadegc-system
  labels: {{ merge (dict) $labels (dict "grafana_dashboard" "1") | toJson }}
data:
  cascadegc.json: |
    {{- .Files.Get "dashboard.json" | nindent 4 }}
{{- end }}
