apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: cascadegc-read-notice
  namespace: kube-public
rules:
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    resourceNames: [cascadegc-status]
    verbs: [get]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: cascadegc-read-notice
  namespace: kube-public
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: cascadegc-read-notice}
subjects:
  - {apiGroup: rbac.authorization.k8s.io, kind: Group, name: "system:authenticated"}
