apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: cascadegc
  namespace: cascadegc-system
spec:
  accessModes: [ReadWriteOnce]
  resources:
    requests: {storage: 4Gi}
