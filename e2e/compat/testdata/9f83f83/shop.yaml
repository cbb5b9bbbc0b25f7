# A small dump to try the commands on: gc tree -f docs/shop.yaml
apiVersion: v1
kind: List
items:
- apiVersion: v1
  kind: Namespace
  metadata:
    name: shop
    uid: shop
- apiVersion: example.com/v1
  kind: Store
  metadata:
    name: main
    namespace: shop
    uid: store
- apiVersion: apps/v1
  kind: Deployment
  metadata:
    name: web
    namespace: shop
    uid: web
    ownerReferences:
    - {apiVersion: example.com/v1, kind: Store, name: main, uid: store, controller: true, blockOwnerDeletion: true}
- apiVersion: apps/v1
  kind: ReplicaSet
  metadata:
    name: web-5d9c
    namespace: shop
    uid: set
    ownerReferences:
    - {apiVersion: apps/v1, kind: Deployment, name: web, uid: web, controller: true, blockOwnerDeletion: true}
- apiVersion: v1
  kind: Pod
  metadata:
    name: web-5d9c-k2x8f
    namespace: shop
    uid: pod-k2x8f
    ownerReferences:
    - {apiVersion: apps/v1, kind: ReplicaSet, name: web-5d9c, uid: set, controller: true, blockOwnerDeletion: true}
- apiVersion: v1
  kind: Pod
  metadata:
    name: web-5d9c-q7m4z
    namespace: shop
    uid: pod-q7m4z
    ownerReferences:
    - {apiVersion: apps/v1, kind: ReplicaSet, name: web-5d9c, uid: set, controller: true, blockOwnerDeletion: true}
- apiVersion: apps/v1
  kind: StatefulSet
  metadata:
    name: db
    namespace: shop
    uid: db
    ownerReferences:
    - {apiVersion: example.com/v1, kind: Store, name: main, uid: store, controller: true, blockOwnerDeletion: true}
- apiVersion: v1
  kind: Pod
  metadata:
    name: db-0
    namespace: shop
    uid: db-0
    ownerReferences:
    - {apiVersion: apps/v1, kind: StatefulSet, name: db, uid: db, controller: true, blockOwnerDeletion: true}
- apiVersion: v1
  kind: PersistentVolumeClaim
  metadata:
    name: data-db-0
    namespace: shop
    uid: claim
    finalizers: [kubernetes.io/pvc-protection]
    ownerReferences:
    - {apiVersion: apps/v1, kind: StatefulSet, name: db, uid: db, controller: true, blockOwnerDeletion: true}
- apiVersion: batch/v1
  kind: CronJob
  metadata:
    name: backup
    namespace: shop
    uid: backup
    labels: {app: backup}
- apiVersion: v1
  kind: Secret
  metadata:
    name: db-login
    namespace: shop
    uid: login
    ownerReferences:
    - {apiVersion: example.com/v1, kind: Store, name: main, uid: store}
    - {apiVersion: batch/v1, kind: CronJob, name: backup, uid: backup}
- apiVersion: v1
  kind: Secret
  metadata:
    name: signing-key
    namespace: shop
    uid: key
    annotations: {cascadegc.io/protect: "true"}
    ownerReferences:
    - {apiVersion: example.com/v1, kind: Store, name: main, uid: store}
