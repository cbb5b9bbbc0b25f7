apiVersion: v1
kind: ConfigMap
metadata:
  name: null-policy
  annotations:
    helm.sh/resource-policy:
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: loud-policy
  annotations:
    helm.sh/resource-policy: " KEEP "
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: misspelt-key
  annotations:
    helm.sh/Resource-Policy: keep
