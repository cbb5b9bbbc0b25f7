apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: cascadegc-reviews
rules:
  - apiGroups: [authentication.k8s.io]
    resources: [tokenreviews]
    verbs: [create]
  - apiGroups: [authorization.k8s.io]
    resources: [subjectaccessreviews]
    verbs: [create]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: cascadegc-reviews
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: cascadegc-reviews}
subjects:
  - {kind: ServiceAccount, name: cascadegc, namespace: cascadegc-system}
---
# Bind this to those who may see the names of all objects.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: cascadegc-reader
rules:
  - nonResourceURLs: [/graph, /journal, /verdict]
    verbs: [get]
