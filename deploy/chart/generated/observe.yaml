# Generated from deploy/overlays/observe by `make chart`. DO NOT EDIT.
ClusterRole/cascadegc:
  rules:
  - apiGroups:
    - '*'
    resources:
    - '*'
    verbs:
    - get
    - list
    - watch
ClusterRole/cascadegc-namespaces: null
ClusterRoleBinding/cascadegc-namespaces: null
Role/cascadegc-system/cascadegc-election: null
Role/kube-public/cascadegc-notice: null
Role/kube-system/cascadegc-breaker: null
RoleBinding/cascadegc-system/cascadegc-election: null
RoleBinding/kube-public/cascadegc-notice: null
RoleBinding/kube-system/cascadegc-breaker: null
