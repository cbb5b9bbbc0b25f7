apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: cascadegc-protect
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - apiGroups: ["*"]
        apiVersions: ["*"]
        resources: ["*"]
        operations: [DELETE]
  validations:
    # An object that is already terminating cannot be saved, and a kubelet must be able to finish a Pod.
    - expression: >-
        oldObject == null ||
        has(oldObject.metadata.deletionTimestamp) ||
        !has(oldObject.metadata.annotations) ||
        !('cascadegc.io/protect' in oldObject.metadata.annotations) ||
        oldObject.metadata.annotations['cascadegc.io/protect'] == 'false'
      reason: Forbidden
      message: it is protected by the annotation cascadegc.io/protect; remove that first
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: cascadegc-protect
spec:
  policyName: cascadegc-protect
  validationActions: [Deny]
