# Generated from deploy/base by `make chart`. DO NOT EDIT.
ClusterRole/cascadegc:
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
ClusterRole/cascadegc-namespaces:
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
ClusterRoleBinding/cascadegc:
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
ClusterRoleBinding/cascadegc-namespaces:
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
FlowSchema/cascadegc:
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
FlowSchema/cascadegc-election:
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
PodDisruptionBudget/cascadegc-system/cascadegc:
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
Role/cascadegc-system/cascadegc-election:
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
Role/kube-public/cascadegc-notice:
  apiVersion: rbac.authorization.k8s.io/v1
  kind: Role
  metadata:
    labels:
      app.kubernetes.io/name: cascadegc
    name: cascadegc-notice
    namespace: kube-public
  rules:
  - apiGroups:
    - coordination.k8s.io
    resources:
    - leases
    verbs:
    - create
Role/kube-public/cascadegc-read-notice:
  apiVersion: rbac.authorization.k8s.io/v1
  kind: Role
  metadata:
    labels:
      app.kubernetes.io/name: cascadegc
    name: cascadegc-read-notice
    namespace: kube-public
  rules:
  - apiGroups:
    - coordination.k8s.io
    resourceNames:
    - cascadegc-status
    resources:
    - leases
    verbs:
    - get
Role/kube-system/cascadegc-breaker:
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
RoleBinding/cascadegc-system/cascadegc-election:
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
RoleBinding/kube-public/cascadegc-notice:
  apiVersion: rbac.authorization.k8s.io/v1
  kind: RoleBinding
  metadata:
    labels:
      app.kubernetes.io/name: cascadegc
    name: cascadegc-notice
    namespace: kube-public
  roleRef:
    apiGroup: rbac.authorization.k8s.io
    kind: Role
    name: cascadegc-notice
  subjects:
  - kind: ServiceAccount
    name: cascadegc
    namespace: cascadegc-system
RoleBinding/kube-public/cascadegc-read-notice:
  apiVersion: rbac.authorization.k8s.io/v1
  kind: RoleBinding
  metadata:
    labels:
      app.kubernetes.io/name: cascadegc
    name: cascadegc-read-notice
    namespace: kube-public
  roleRef:
    apiGroup: rbac.authorization.k8s.io
    kind: Role
    name: cascadegc-read-notice
  subjects:
  - apiGroup: rbac.authorization.k8s.io
    kind: Group
    name: system:authenticated
RoleBinding/kube-system/cascadegc-breaker:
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
Service/cascadegc-system/cascadegc:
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
ServiceAccount/cascadegc-system/cascadegc:
  apiVersion: v1
  kind: ServiceAccount
  metadata:
    labels:
      app.kubernetes.io/name: cascadegc
    name: cascadegc
    namespace: cascadegc-system
