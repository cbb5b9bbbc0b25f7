# Generated from deploy/components/trash by `make chart`. DO NOT EDIT.
ClusterRole/cascadegc-reader:
  rules:
  - nonResourceURLs:
    - /graph
    - /journal
    - /verdict
    - /trash
    verbs:
    - get
PersistentVolumeClaim/cascadegc-system/cascadegc:
  apiVersion: v1
  kind: PersistentVolumeClaim
  metadata:
    name: cascadegc
    namespace: cascadegc-system
  spec:
    accessModes:
    - ReadWriteOnce
    resources:
      requests:
        storage: 4Gi
