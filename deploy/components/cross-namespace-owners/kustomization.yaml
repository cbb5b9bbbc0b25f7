# Makes the annotation cascadegc.io/owners count, and guards who may set it. docs/across.md describes both.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
resources:
  - rbac.yaml
  - policy.yaml
patches:
  - target: {kind: Deployment, name: cascadegc}
    patch: |
      - {op: add, path: /spec/template/spec/containers/0/args/-, value: --cross-namespace-owners}
