# For overlays/managed: stock stays fenced while the collector is down, until its Deployment is deleted.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
patches:
  - target: {kind: ValidatingAdmissionPolicy, name: cascadegc-fence}
    patch: |
      - {op: test, path: /spec/paramKind/kind, value: Deployment}
      - {op: replace, path: /spec/validations/0/expression, value: has(params.metadata.deletionTimestamp)}
  - target: {kind: ValidatingAdmissionPolicyBinding, name: cascadegc-fence}
    patch: |
      - {op: replace, path: /metadata/labels/cascadegc.io~1fence-mode, value: while-installed}
