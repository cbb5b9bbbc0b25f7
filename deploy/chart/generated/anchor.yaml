# Generated from deploy/anchor by `make chart`. DO NOT EDIT.
ValidatingAdmissionPolicy/cascadegc-anchor-deployments:
  apiVersion: admissionregistration.k8s.io/v1
  kind: ValidatingAdmissionPolicy
  metadata:
    labels:
      app.kubernetes.io/name: cascadegc-anchor
    name: cascadegc-anchor-deployments
  spec:
    failurePolicy: Ignore
    matchConstraints:
      resourceRules:
      - apiGroups:
        - cascadegc.io
        apiVersions:
        - '*'
        operations:
        - CONNECT
        resources:
        - nothing
    paramKind:
      apiVersion: apps/v1
      kind: Deployment
    validations:
    - expression: "true"
ValidatingAdmissionPolicy/cascadegc-anchor-leases:
  apiVersion: admissionregistration.k8s.io/v1
  kind: ValidatingAdmissionPolicy
  metadata:
    labels:
      app.kubernetes.io/name: cascadegc-anchor
    name: cascadegc-anchor-leases
  spec:
    failurePolicy: Ignore
    matchConstraints:
      resourceRules:
      - apiGroups:
        - cascadegc.io
        apiVersions:
        - '*'
        operations:
        - CONNECT
        resources:
        - nothing
    paramKind:
      apiVersion: coordination.k8s.io/v1
      kind: Lease
    validations:
    - expression: "true"
ValidatingAdmissionPolicyBinding/cascadegc-anchor-deployments:
  apiVersion: admissionregistration.k8s.io/v1
  kind: ValidatingAdmissionPolicyBinding
  metadata:
    labels:
      app.kubernetes.io/name: cascadegc-anchor
    name: cascadegc-anchor-deployments
  spec:
    policyName: cascadegc-anchor-deployments
    validationActions:
    - Audit
ValidatingAdmissionPolicyBinding/cascadegc-anchor-leases:
  apiVersion: admissionregistration.k8s.io/v1
  kind: ValidatingAdmissionPolicyBinding
  metadata:
    labels:
      app.kubernetes.io/name: cascadegc-anchor
    name: cascadegc-anchor-leases
  spec:
    policyName: cascadegc-anchor-leases
    validationActions:
    - Audit
