# Needed in each --namespace. Add your own kinds: one that is left out is out of scope.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: cascadegc
rules:
  - apiGroups: [""]
    resources: [configmaps, persistentvolumeclaims, pods, replicationcontrollers, secrets, serviceaccounts, services]
    verbs: [get, list, watch, patch, delete]
  - apiGroups: [apps]
    resources: [controllerrevisions, daemonsets, deployments, replicasets, statefulsets]
    verbs: [get, list, watch, patch, delete]
  - apiGroups: [batch]
    resources: [cronjobs, jobs]
    verbs: [get, list, watch, patch, delete]
  - apiGroups: [discovery.k8s.io]
    resources: [endpointslices]
    verbs: [get, list, watch, patch, delete]
  # Suspensions are Leases, and so are the breaker's hold, the election, and the record and canary for gc status.
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [get, list, watch, patch, delete, create]
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    resourceNames: [cascadegc]
    verbs: [update]
  - apiGroups: [""]
    resources: [events]
    verbs: [create]
