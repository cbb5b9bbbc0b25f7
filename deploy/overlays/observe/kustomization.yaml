# A trial: one replica that logs what it would do, with an account that can only read.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - ../../base
patches:
  - target: {kind: Deployment, name: cascadegc}
    patch: |
      - {op: replace, path: /spec/replicas, value: 1}
      - {op: add, path: /spec/template/spec/containers/0/args/-, value: --observe}
  - target: {kind: ClusterRole, name: cascadegc}
    patch: |
      - op: replace
        path: /rules
        value:
          - {apiGroups: ["*"], resources: ["*"], verbs: [get, list, watch]}
  - target: {group: rbac.authorization.k8s.io, name: cascadegc-(namespaces|election|breaker|notice)}
    patch: |
      $patch: delete
      kind: any
      metadata: {name: any}
