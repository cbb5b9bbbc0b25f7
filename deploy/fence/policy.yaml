apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: cascadegc-fence
spec:
  # The server looks up namespaces and parameters before it asks who writes.
  # With Fail, an error there would refuse everybody.
  failurePolicy: Ignore
  matchConstraints:
    resourceRules:
      - apiGroups: ["*"]
        apiVersions: ["*"]
        resources: ["*"]
        operations: [UPDATE, DELETE]
      - apiGroups: [""]
        apiVersions: ["*"]
        resources: [namespaces/finalize, namespaces/status]
        operations: [UPDATE]
  matchConditions:
    - name: stock
      expression: >-
        request.userInfo.username in [
          'system:serviceaccount:kube-system:generic-garbage-collector',
          'system:serviceaccount:kube-system:namespace-controller']
  validations:
    - expression: "false"
      reason: Forbidden
      message: cascadegc collects here, in place of the stock controllers
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: cascadegc-fence
  labels:
    cascadegc.io/fence-mode: always
    cascadegc.io/fence-scope: cluster
spec:
  policyName: cascadegc-fence
  validationActions: [Deny]
  matchResources:
    # Only stock can clean up after the collector.
    namespaceSelector:
      matchExpressions:
        - {key: kubernetes.io/metadata.name, operator: NotIn, values: [cascadegc-system]}
