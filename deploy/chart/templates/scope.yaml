{{- define "cascadegc.roleBinding" }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: {{ .role }}
  namespace: {{ quote .namespace }}
  labels: {app.kubernetes.io/name: cascadegc}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: {{ .role }}}
subjects:
  - {kind: ServiceAccount, name: cascadegc, namespace: cascadegc-system}
{{- end }}

{{- define "cascadegc.leaseRole" }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ .role }}
  labels: {app.kubernetes.io/name: cascadegc}
rules:
  - {apiGroups: [coordination.k8s.io], resources: [leases], verbs: {{ toJson .verbs }}}
{{- range .namespaces }}
  {{- include "cascadegc.roleBinding" (dict "role" $.role "namespace" .) }}
{{- end }}
{{- end }}

{{- with .Values.scope.namespaces }}
  {{- range . }}
    {{- include "cascadegc.roleBinding" (dict "role" "cascadegc" "namespace" .) }}
  {{- end }}

  {{- /* For the cluster's suspensions, and for the election. */}}
  {{- $homes := list "kube-system" "cascadegc-system" }}
  {{- include "cascadegc.leaseRole" (dict "role" "cascadegc-read-leases" "verbs" (list "get" "list" "watch") "namespaces" $homes) }}

  {{- /* With --namespace, the breaker's record is in each of them. */}}
  {{- if ne $.Values.mode "observe" }}
    {{- include "cascadegc.leaseRole" (dict "role" "cascadegc-create-leases" "verbs" (list "create") "namespaces" .) }}
  {{- end }}
{{- end }}
