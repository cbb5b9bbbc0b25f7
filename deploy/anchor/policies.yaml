apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: cascadegc-anchor-deployments
spec:
  failurePolicy: Ignore
  paramKind: {apiVersion: apps/v1, kind: Deployment}
  matchConstraints:
    resourceRules:
      - {apiGroups: [cascadegc.io], apiVersions: ["*"], resources: [nothing], operations: [CONNECT]}
  validations:
    - expression: "true"
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: cascadegc-anchor-deployments
spec:
  policyName: cascadegc-anchor-deployments
  validationActions: [Audit]
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: cascadegc-anchor-leases
spec:
  failurePolicy: Ignore
  paramKind: {apiVersion: coordination.k8s.io/v1, kind: Lease}
  matchConstraints:
    resourceRules:
      - {apiGroups: [cascadegc.io], apiVersions: ["*"], resources: [nothing], operations: [CONNECT]}
  validations:
    - expression: "true"
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: cascadegc-anchor-leases
spec:
  policyName: cascadegc-anchor-leases
  validationActions: [Audit]
