apiVersion: v1
kind: Secret
metadata:
  name: settings
---
apiVersion: batch/v1
kind: Job
metadata:
  name: backup
  annotations:
    helm.sh/hook: pre-delete
    helm.sh/hook-delete-policy: hook-succeeded
spec:
  template:
    spec:
      restartPolicy: Never
      containers: [{name: backup, image: none}]
