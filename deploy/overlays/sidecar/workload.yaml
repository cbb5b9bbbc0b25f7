# Stands for your own workload. Keep the RoleBinding, for its ServiceAccount.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: app
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: cascadegc
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: cascadegc}
subjects:
  - {kind: ServiceAccount, name: app}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: app
spec:
  replicas: 2
  selector:
    matchLabels: {app.kubernetes.io/name: app}
  template:
    metadata:
      labels: {app.kubernetes.io/name: app}
    spec:
      serviceAccountName: app
      containers:
        - name: app
          image: app:dev
