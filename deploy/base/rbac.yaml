apiVersion: v1
kind: ServiceAccount
metadata:
  name: cascadegc
  namespace: cascadegc-system
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: cascadegc
rules:
  # Any kind can own or be owned. Patches remove references and finalizers.
  - apiGroups: ["*"]
    resources: ["*"]
    verbs: [get, list, watch, patch, delete]
  - apiGroups: [""]
    resources: [events]
    verbs: [create]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: cascadegc
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: cascadegc}
subjects:
  - {kind: ServiceAccount, name: cascadegc, namespace: cascadegc-system}
---
# Not needed with --keep-namespaces.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: cascadegc-namespaces
rules:
  - apiGroups: [""]
    resources: [namespaces/status, namespaces/finalize]
    verbs: [update]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: cascadegc-namespaces
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: cascadegc-namespaces}
subjects:
  - {kind: ServiceAccount, name: cascadegc, namespace: cascadegc-system}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: cascadegc-election
  namespace: cascadegc-system
rules:
  # RBAC cannot limit create to a name.
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [create]
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    resourceNames: [cascadegc]
    verbs: [update]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: cascadegc-election
  namespace: cascadegc-system
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: cascadegc-election}
subjects:
  - {kind: ServiceAccount, name: cascadegc, namespace: cascadegc-system}
---
# A tripped breaker is a Lease in kube-system, so that it survives a restart.
# The leader's record for gc status and its canary are Leases there too.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: cascadegc-breaker
  namespace: kube-system
rules:
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [create]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: cascadegc-breaker
  namespace: kube-system
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: cascadegc-breaker}
subjects:
  - {kind: ServiceAccount, name: cascadegc, namespace: cascadegc-system}
---
# The notice tells tenants that a collector is alive, and which holds reach them.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: cascadegc-notice
  namespace: kube-public
rules:
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [create]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: cascadegc-notice
  namespace: kube-public
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: cascadegc-notice}
subjects:
  - {kind: ServiceAccount, name: cascadegc, namespace: cascadegc-system}
