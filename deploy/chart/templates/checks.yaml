{{- /* What the schema cannot say in words that help. */}}
{{- if ne .Release.Namespace "cascadegc-system" }}
  {{- fail "install with --namespace cascadegc-system --create-namespace: the roles and the policies name that namespace" }}
{{- end }}

{{- $flags := join " " .Values.extraArgs }}
{{- if has .Values.mode (list "managed" "instead-of-stock") }}
  {{- if or .Values.scope.namespaces (regexMatch `(^| )--(namespace|observe)\b` $flags) }}
    {{- fail (printf "the mode %s must collect in every namespace, since stock does not: use beside-stock or observe" .Values.mode) }}
  {{- end }}
{{- end }}
{{- if eq .Values.mode "managed" }}
  {{- if or .Values.scope.ignoreResources (regexMatch `(^| )--(ignore-resource|keep-namespaces)\b` $flags) }}
    {{- fail "the mode managed must collect every kind, since stock is fenced from all of them" }}
  {{- end }}
{{- else if or (ne .Values.fence.scope "cluster") (ne .Values.fence.whenDown "hand-back") }}
  {{- fail (printf "the mode %s has no fence: set mode=managed, or leave the values under fence alone" .Values.mode) }}
{{- end }}
{{- if and .Values.trash.required (not .Values.trash.enabled) }}
  {{- fail "trash.required needs trash.enabled" }}
{{- end }}
