# For a cluster whose controller manager is left as it is. Namespaces stay with it.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - ../../base
patches:
  - target: {kind: Deployment, name: cascadegc}
    patch: |
      - {op: add, path: /spec/template/spec/containers/0/args/-, value: --keep-namespaces}
  - target: {group: rbac.authorization.k8s.io, name: cascadegc-namespaces}
    patch: |
      $patch: delete
      kind: any
      metadata: {name: any}
