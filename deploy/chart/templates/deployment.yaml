{{- /* A test in e2e/managed compares this with the Deployment of each overlay and component. */}}
{{- $mode := .Values.mode }}
{{- $image := .Values.image }}
{{- $journal := .Values.journal }}
{{- $trash := .Values.trash }}
{{- $serves := or $journal.enabled $trash.enabled }}
{{- $tolerations := .Values.tolerations | default list }}
apiVersion: apps/v1
kind: Deployment
metadata:
  name: cascadegc
  namespace: cascadegc-system
  labels: {app.kubernetes.io/name: cascadegc}
spec:
  replicas: {{ eq $mode "observe" | ternary (min 1 .Values.replicas) (int .Values.replicas) }}
  selector:
    matchLabels:
      app.kubernetes.io/name: cascadegc
  strategy:
    rollingUpdate: {maxSurge: 1, maxUnavailable: 0}
  template:
    metadata:
      labels:
        app.kubernetes.io/name: cascadegc
        {{- if $trash.enabled }}
        cascadegc.io/volume: trash
        {{- end }}
      {{- with .Values.podAnnotations }}
      annotations: {{ toJson . }}
      {{- end }}
    spec:
      serviceAccountName: cascadegc
      {{- with $image.pullSecrets }}
      imagePullSecrets:
        {{- range . }}
        - name: {{ quote . }}
        {{- end }}
      {{- end }}
      {{- with .Values.nodeSelector }}
      nodeSelector: {{ toJson . }}
      {{- end }}
      {{- if eq $mode "instead-of-stock" }}
      priorityClassName: system-cluster-critical
      {{- $tolerations = append $tolerations (dict "key" "CriticalAddonsOnly" "operator" "Exists") }}
      {{- $tolerations = append $tolerations (dict "key" "node-role.kubernetes.io/control-plane" "operator" "Exists" "effect" "NoSchedule") }}
      {{- end }}
      {{- with $tolerations }}
      tolerations: {{ toJson . }}
      {{- end }}
      {{- if and $trash.enabled (eq $trash.volume.accessMode "ReadWriteOnce") }}
      affinity:
        podAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
            - topologyKey: kubernetes.io/hostname
              labelSelector:
                matchLabels: {cascadegc.io/volume: trash}
      {{- end }}
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        fsGroup: 65532
        seccompProfile: {type: RuntimeDefault}
      topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              app.kubernetes.io/name: cascadegc
      containers:
        - name: gc
          {{- if $image.digest }}
          image: {{ printf "%s@%s" $image.repository $image.digest | quote }}
          {{- else }}
          image: {{ printf "%s:%s" $image.repository ($image.tag | default .Chart.AppVersion) | quote }}
          {{- end }}
          {{- with $image.pullPolicy }}
          imagePullPolicy: {{ . }}
          {{- end }}
          args:
            - run
            - --leader-elect
            - --max-dangling={{ int .Values.guards.maxDangling }}
            - --restore-hold={{ .Values.guards.restoreHold }}
            - --listen=:8380
            {{- if eq $mode "observe" }}
            - --observe
            {{- else if eq $mode "beside-stock" }}
            - --keep-namespaces
            {{- end }}
            {{- with .Values.scope.namespaces }}
            - --namespace={{ join "," . }}
            - --leader-elect-namespace=cascadegc-system
            {{- end }}
            {{- range .Values.scope.ignoreResources }}
            - --ignore-resource={{ . }}
            {{- end }}
            {{- if $serves }}
            - --journal=/var/lib/cascadegc
            {{- with $journal.maxSize }}
            - --journal-max-size={{ . }}
            {{- end }}
            {{- with $journal.maxAge }}
            - --journal-max-age={{ . }}
            {{- end }}
            - --serve=graph
            - --serve=journal
            - --tls-cert-file=/etc/cascadegc/tls.crt
            - --tls-key-file=/etc/cascadegc/tls.key
            {{- end }}
            {{- if $trash.enabled }}
            - --trash=/var/lib/cascadegc/trash
            {{- range $trash.recipients | default (list "$(TRASH_RECIPIENT)") }}
            - --trash-recipient={{ . }}
            {{- end }}
            {{- with $trash.maxSize }}
            - --trash-max-size={{ . }}
            {{- end }}
            {{- with $trash.maxAge }}
            - --trash-max-age={{ . }}
            {{- end }}
            {{- if $trash.required }}
            - --trash-required
            {{- end }}
            - --serve=trash
            {{- end }}
            {{- if .Values.crossNamespaceOwners }}
            - --cross-namespace-owners
            {{- end }}
            {{- range .Values.extraArgs }}
            - {{ quote . }}
            {{- end }}
          env:
            {{- if and $trash.enabled (not $trash.recipients) }}
            - name: TRASH_RECIPIENT
              valueFrom:
                configMapKeyRef: {name: cascadegc-trash, key: recipient}
            {{- end }}
            - name: GOMEMLIMIT
              valueFrom:
                resourceFieldRef: {resource: limits.memory}
          ports:
            - {name: http, containerPort: 8380}
          livenessProbe:
            httpGet: {path: /healthz, port: http{{ if $serves }}, scheme: HTTPS{{ end }}}
            timeoutSeconds: 5
            failureThreshold: 6
          readinessProbe:
            httpGet: {path: /readyz, port: http{{ if $serves }}, scheme: HTTPS{{ end }}}
            periodSeconds: 5
          resources: {{ toJson .Values.resources }}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          terminationMessagePolicy: FallbackToLogsOnError
      {{- if $serves }}
          volumeMounts:
            - {name: journal, mountPath: /var/lib/cascadegc}
            - {name: tls, mountPath: /etc/cascadegc, readOnly: true}
      volumes:
        {{- if $trash.enabled }}
        - {name: journal, persistentVolumeClaim: {claimName: cascadegc}}
        {{- else }}
        - {name: journal, emptyDir: {sizeLimit: {{ $journal.volumeSize }}}}
        {{- end }}
        - {name: tls, secret: {secretName: {{ quote $journal.tlsSecret }}}}
      {{- end }}
