# Generated from deploy/components/serve by `make chart`. DO NOT EDIT.
ClusterRole/cascadegc-reader:
  apiVersion: rbac.authorization.k8s.io/v1
  kind: ClusterRole
  metadata:
    name: cascadegc-reader
  rules:
  - nonResourceURLs:
    - /graph
    - /journal
    - /verdict
    verbs:
    - get
ClusterRole/cascadegc-reviews:
  apiVersion: rbac.authorization.k8s.io/v1
  kind: ClusterRole
  metadata:
    name: cascadegc-reviews
  rules:
  - apiGroups:
    - authentication.k8s.io
    resources:
    - tokenreviews
    verbs:
    - create
  - apiGroups:
    - authorization.k8s.io
    resources:
    - subjectaccessreviews
    verbs:
    - create
ClusterRoleBinding/cascadegc-reviews:
  apiVersion: rbac.authorization.k8s.io/v1
  kind: ClusterRoleBinding
  metadata:
    name: cascadegc-reviews
  roleRef:
    apiGroup: rbac.authorization.k8s.io
    kind: ClusterRole
    name: cascadegc-reviews
  subjects:
  - kind: ServiceAccount
    name: cascadegc
    namespace: cascadegc-system
