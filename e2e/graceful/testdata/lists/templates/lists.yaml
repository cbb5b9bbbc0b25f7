apiVersion: v1
kind: List
items:
  - {apiVersion: v1, kind: ConfigMap, metadata: {name: asks-to-be-kept, annotations: {helm.sh/resource-policy: keep}}}
---
apiVersion: v1
kind: List
metadata:
  name: named
  annotations: {helm.sh/resource-policy: keep}
items:
  - {apiVersion: v1, kind: ConfigMap, metadata: {name: in-a-kept-list}}
---
apiVersion: v1
kind: ConfigMapList
items:
  - metadata: {name: with-no-kind}
