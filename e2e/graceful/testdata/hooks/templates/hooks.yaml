apiVersion: v1
kind: ServiceAccount
metadata:
  name: janitor
---
apiVersion: batch/v1
kind: Job
metadata:
  name: sweep
  annotations:
    helm.sh/hook: post-delete
    helm.sh/hook-weight: "0"
spec:
  template:
    spec:
      serviceAccountName: janitor
      restartPolicy: Never
      containers: [{name: c, image: none}]
---
apiVersion: batch/v1
kind: Job
metadata:
  name: archive
  annotations:
    helm.sh/hook: pre-delete
    helm.sh/hook-weight: "2"
spec:
  template:
    spec:
      serviceAccountName: janitor
      restartPolicy: Never
      containers: [{name: c, image: none}]
---
apiVersion: batch/v1
kind: Job
metadata:
  name: drain
  annotations:
    helm.sh/hook: pre-delete
    helm.sh/hook-weight: "1"
spec:
  template:
    spec:
      serviceAccountName: janitor
      restartPolicy: Never
      containers: [{name: c, image: none}]
---
apiVersion: batch/v1
kind: Job
metadata:
  name: migrate
  annotations:
    helm.sh/hook: pre-upgrade
    helm.sh/hook-weight: "0"
spec:
  template:
    spec:
      serviceAccountName: janitor
      restartPolicy: Never
      containers: [{name: c, image: none}]
