{{- /*
Each file in generated/ is a merge patch that stands for a folder of deploy/. Its keys
name objects, and null removes one. This applies the files that the values choose.
*/}}
{{- $bindStock := or .Values.guards.bindStock (eq .Values.mode "managed") }}
{{- $parts := list "base" .Values.mode }}
{{- if $bindStock }}{{ $parts = concat $parts (list "anchor" "guards") }}{{ end }}
{{- if .Values.guards.refuseDeletes }}{{ $parts = append $parts "protection" }}{{ end }}
{{- if .Values.tenantRole }}{{ $parts = append $parts "tenants" }}{{ end }}
{{- if eq .Values.fence.scope "labelled" }}{{ $parts = append $parts "labelled-namespaces" }}{{ end }}
{{- if eq .Values.fence.whenDown "wait" }}{{ $parts = append $parts "wait-when-down" }}{{ end }}
{{- if or .Values.journal.enabled .Values.trash.enabled }}{{ $parts = append $parts "serve" }}{{ end }}
{{- if .Values.trash.enabled }}{{ $parts = append $parts "trash" }}{{ end }}
{{- if .Values.crossNamespaceOwners }}{{ $parts = append $parts "cross-namespace-owners" }}{{ end }}

{{- /* Without the guards' policies stock would delete what they hold. The anchor makes a reinstall safe. */}}
{{- $keptParts := list "anchor" "guards" "protection" }}
{{- $keep := dict "metadata" (dict "annotations" (dict "helm.sh/resource-policy" "keep")) }}

{{- $objects := dict }}
{{- range $part := $parts }}
  {{- range $key, $patch := $.Files.Get (printf "generated/%s.yaml" $part) | fromYaml }}
    {{- if not $patch }}
      {{- $_ := unset $objects $key }}
    {{- else }}
      {{- $object := mergeOverwrite (get $objects $key | default dict) $patch }}
      {{- if or (has $part $keptParts) (eq $object.kind "PersistentVolumeClaim") }}
        {{- $object = mergeOverwrite $object (deepCopy $keep) }}
      {{- end }}
      {{- $_ := set $objects $key $object }}
    {{- end }}
  {{- end }}
{{- end }}

{{- with get $objects "PersistentVolumeClaim/cascadegc-system/cascadegc" }}
  {{- $volume := $.Values.trash.volume }}
  {{- $_ := set .spec "accessModes" (list $volume.accessMode) }}
  {{- $_ = set .spec.resources.requests "storage" $volume.size }}
  {{- if $volume.storageClass }}{{ $_ = set .spec "storageClassName" $volume.storageClass }}{{ end }}
{{- end }}

{{- /* scope.yaml binds the role in each namespace. */}}
{{- if .Values.scope.namespaces }}{{ $_ := unset $objects "ClusterRoleBinding/cascadegc" }}{{ end }}

{{- range $objects }}
---
{{ toYaml . }}
{{- end }}
