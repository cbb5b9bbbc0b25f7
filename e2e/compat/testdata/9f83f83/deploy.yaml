apiVersion: v1
kind: Namespace
metadata:
  labels:
    app.kubernetes.io/name: cascadegc
    pod-security.kubernetes.io/enforce: restricted
    pod-security.kubernetes.io/warn: restricted
  name: cascadegc-system
---
apiVersion: v1
kind: ServiceAccount
metadata:
  labels:
    app.kubernetes.io/name: cascadegc
  name: cascadegc
  namespace: cascadegc-system
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  labels:
    app.kubernetes.io/name: cascadegc
  name: cascadegc-election
  namespace: cascadegc-system
rules:
- apiGroups:
  - coordination.k8s.io
  resources:
  - leases
  verbs:
  - create
- apiGroups:
  - coordination.k8s.io
  resourceNames:
  - cascadegc
  resources:
  - leases
  verbs:
  - update
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  labels:
    app.kubernetes.io/name: cascadegc
  name: cascadegc-breaker
  namespace: kube-system
rules:
- apiGroups:
  - coordination.k8s.io
  resources:
  - leases
  verbs:
  - create
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  labels:
    app.kubernetes.io/name: cascadegc
  name: cascadegc
rules:
- apiGroups:
  - '*'
  resources:
  - '*'
  verbs:
  - get
  - list
  - watch
  - patch
  - delete
- apiGroups:
  - ""
  resources:
  - events
  verbs:
  - create
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  labels:
    app.kubernetes.io/name: cascadegc
  name: cascadegc-namespaces
rules:
- apiGroups:
  - ""
  resources:
  - namespaces/status
  - namespaces/finalize
  verbs:
  - update
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  labels:
    app.kubernetes.io/name: cascadegc
  name: cascadegc-election
  namespace: cascadegc-system
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: cascadegc-election
subjects:
- kind: ServiceAccount
  name: cascadegc
  namespace: cascadegc-system
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  labels:
    app.kubernetes.io/name: cascadegc
  name: cascadegc-breaker
  namespace: kube-system
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: cascadegc-breaker
subjects:
- kind: ServiceAccount
  name: cascadegc
  namespace: cascadegc-system
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  labels:
    app.kubernetes.io/name: cascadegc
  name: cascadegc
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: cascadegc
subjects:
- kind: ServiceAccount
  name: cascadegc
  namespace: cascadegc-system
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  labels:
    app.kubernetes.io/name: cascadegc
  name: cascadegc-namespaces
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: cascadegc-namespaces
subjects:
- kind: ServiceAccount
  name: cascadegc
  namespace: cascadegc-system
---
apiVersion: v1
kind: Service
metadata:
  labels:
    app.kubernetes.io/name: cascadegc
  name: cascadegc
  namespace: cascadegc-system
spec:
  clusterIP: None
  ports:
  - name: http
    port: 8380
    targetPort: http
  selector:
    app.kubernetes.io/name: cascadegc
---
apiVersion: apps/v1
kind: Deployment
metadata:
  labels:
    app.kubernetes.io/name: cascadegc
  name: cascadegc
  namespace: cascadegc-system
spec:
  replicas: 2
  selector:
    matchLabels:
      app.kubernetes.io/name: cascadegc
  strategy:
    rollingUpdate:
      maxSurge: 1
      maxUnavailable: 0
  template:
    metadata:
      labels:
        app.kubernetes.io/name: cascadegc
    spec:
      containers:
      - args:
        - run
        - --leader-elect
        - --max-dangling=100
        - --listen=:8380
        env:
        - name: GOMEMLIMIT
          valueFrom:
            resourceFieldRef:
              resource: limits.memory
        image: cascadegc:dev
        livenessProbe:
          failureThreshold: 6
          httpGet:
            path: /healthz
            port: http
          timeoutSeconds: 5
        name: gc
        ports:
        - containerPort: 8380
          name: http
        readinessProbe:
          httpGet:
            path: /readyz
            port: http
          periodSeconds: 5
        resources:
          limits:
            cpu: "2"
            memory: 512Mi
          requests:
            cpu: 50m
            memory: 128Mi
        securityContext:
          allowPrivilegeEscalation: false
          capabilities:
            drop:
            - ALL
          readOnlyRootFilesystem: true
        terminationMessagePolicy: FallbackToLogsOnError
      nodeSelector:
        kubernetes.io/os: linux
      securityContext:
        fsGroup: 65532
        runAsGroup: 65532
        runAsNonRoot: true
        runAsUser: 65532
        seccompProfile:
          type: RuntimeDefault
      serviceAccountName: cascadegc
      topologySpreadConstraints:
      - labelSelector:
          matchLabels:
            app.kubernetes.io/name: cascadegc
        maxSkew: 1
        topologyKey: kubernetes.io/hostname
        whenUnsatisfiable: ScheduleAnyway
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  labels:
    app.kubernetes.io/name: cascadegc
  name: cascadegc
  namespace: cascadegc-system
spec:
  maxUnavailable: 1
  selector:
    matchLabels:
      app.kubernetes.io/name: cascadegc
  unhealthyPodEvictionPolicy: AlwaysAllow
---
apiVersion: flowcontrol.apiserver.k8s.io/v1
kind: FlowSchema
metadata:
  labels:
    app.kubernetes.io/name: cascadegc
  name: cascadegc
spec:
  distinguisherMethod:
    type: ByUser
  matchingPrecedence: 910
  priorityLevelConfiguration:
    name: workload-high
  rules:
  - nonResourceRules:
    - nonResourceURLs:
      - '*'
      verbs:
      - '*'
    resourceRules:
    - apiGroups:
      - '*'
      clusterScope: true
      namespaces:
      - '*'
      resources:
      - '*'
      verbs:
      - '*'
    subjects:
    - kind: ServiceAccount
      serviceAccount:
        name: cascadegc
        namespace: cascadegc-system
---
apiVersion: flowcontrol.apiserver.k8s.io/v1
kind: FlowSchema
metadata:
  labels:
    app.kubernetes.io/name: cascadegc
  name: cascadegc-election
spec:
  distinguisherMethod:
    type: ByUser
  matchingPrecedence: 210
  priorityLevelConfiguration:
    name: leader-election
  rules:
  - resourceRules:
    - apiGroups:
      - coordination.k8s.io
      namespaces:
      - cascadegc-system
      resources:
      - leases
      verbs:
      - get
      - create
      - update
    subjects:
    - kind: ServiceAccount
      serviceAccount:
        name: cascadegc
        namespace: cascadegc-system
