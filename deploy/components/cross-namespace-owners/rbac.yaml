apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: cascadegc-owners
  labels: {app.kubernetes.io/name: cascadegc}
rules:
  # No server has this resource. policy.yaml asks who has the right.
  - apiGroups: [cascadegc.io]
    resources: [owners]
    verbs: [vouch]
  # The server counts a new annotation on a role or a binding as a grant of its rights.
  # Remove this rule if no such object will have annotated owners.
  - apiGroups: [rbac.authorization.k8s.io]
    resources: [roles, clusterroles]
    verbs: [escalate, bind]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: cascadegc-owners
  labels: {app.kubernetes.io/name: cascadegc}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: cascadegc-owners}
subjects:
  - {kind: ServiceAccount, name: cascadegc, namespace: cascadegc-system}
