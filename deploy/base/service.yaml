# Headless, so that Prometheus finds and scrapes each replica.
apiVersion: v1
kind: Service
metadata:
  name: cascadegc
  namespace: cascadegc-system
spec:
  clusterIP: None
  selector:
    app.kubernetes.io/name: cascadegc
  ports:
    - {name: http, port: 8380, targetPort: http}
