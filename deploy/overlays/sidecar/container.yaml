apiVersion: apps/v1
kind: Deployment
metadata:
  name: any
spec:
  template:
    spec:
      initContainers:
        # It has no readiness probe, which would hold back the whole Pod.
        - name: gc
          restartPolicy: Always
          image: cascadegc:dev # set yours with kustomize's `images`
          args:
            - run
            - --namespace=$(POD_NAMESPACE)
            - --ignore-forbidden
            - --leader-elect
            - --max-dangling=100
            - --restore-hold=1h
            - --listen=:8380
          env:
            - name: POD_NAMESPACE
              valueFrom:
                fieldRef: {fieldPath: metadata.namespace}
            - name: GOMEMLIMIT
              valueFrom:
                resourceFieldRef: {resource: limits.memory}
          ports:
            - {name: cascadegc, containerPort: 8380}
          livenessProbe:
            httpGet: {path: /healthz, port: cascadegc}
            timeoutSeconds: 5
            failureThreshold: 6
          resources:
            requests: {cpu: 10m, memory: 64Mi}
            limits: {cpu: "1", memory: 128Mi}
          securityContext:
            runAsNonRoot: true
            runAsUser: 65532
            runAsGroup: 65532
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
            seccompProfile: {type: RuntimeDefault}
          terminationMessagePolicy: FallbackToLogsOnError
