# For a cluster whose controller manager takes no flags from you. Stock is fenced
# while a replica is available, and takes over when none is. See docs/managed.md.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - ../../base
  - ../../guards
  - ../../fence
patches:
  - target: {kind: ValidatingAdmissionPolicy, name: cascadegc-fence}
    patch: |
      - {op: add, path: /spec/paramKind, value: {apiVersion: apps/v1, kind: Deployment}}
      - op: replace
        path: /spec/validations/0/expression
        value: has(params.metadata.deletionTimestamp) || params.?status.?availableReplicas.orValue(0) == 0
  - target: {kind: ValidatingAdmissionPolicyBinding, name: cascadegc-fence}
    patch: |
      - {op: replace, path: /metadata/labels/cascadegc.io~1fence-mode, value: while-available}
      - op: add
        path: /spec/paramRef
        value: {namespace: cascadegc-system, name: cascadegc, parameterNotFoundAction: Allow}
