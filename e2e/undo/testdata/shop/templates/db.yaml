apiVersion: v1
kind: Secret
metadata:
  name: db
stringData:
  password: {{ .Values.password | default "open-sesame" }}
---
apiVersion: v1
kind: Service
metadata:
  name: db
spec:
  type: NodePort
  selector: {app: db}
  ports: [{port: 5432}]
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: db
spec:
  serviceName: db
  selector:
    matchLabels: {app: db}
  template:
    metadata:
      labels: {app: db}
    spec:
      containers: [{name: c, image: none}]
  volumeClaimTemplates:
    - metadata: {name: data}
      spec:
        storageClassName: {{ .Release.Namespace }}
        accessModes: [ReadWriteOnce]
        resources:
          requests: {storage: 1Gi}
