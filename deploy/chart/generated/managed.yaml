# Generated from deploy/overlays/managed by `make chart`. DO NOT EDIT.
ValidatingAdmissionPolicy/cascadegc-fence:
  apiVersion: admissionregistration.k8s.io/v1
  kind: ValidatingAdmissionPolicy
  metadata:
    labels:
      app.kubernetes.io/component: fence
      app.kubernetes.io/name: cascadegc
    name: cascadegc-fence
  spec:
    failurePolicy: Ignore
    matchConditions:
    - expression: |-
        request.userInfo.username in [

          'system:serviceaccount:kube-system:generic-garbage-collector',
          'system:serviceaccount:kube-system:namespace-controller']
      name: stock
    matchConstraints:
      resourceRules:
      - apiGroups:
        - '*'
        apiVersions:
        - '*'
        operations:
        - UPDATE
        - DELETE
        resources:
        - '*'
      - apiGroups:
        - ""
        apiVersions:
        - '*'
        operations:
        - UPDATE
        resources:
        - namespaces/finalize
        - namespaces/status
    paramKind:
      apiVersion: apps/v1
      kind: Deployment
    validations:
    - expression: has(params.metadata.deletionTimestamp) || params.?status.?availableReplicas.orValue(0)
        == 0
      message: cascadegc collects here, in place of the stock controllers
      reason: Forbidden
ValidatingAdmissionPolicyBinding/cascadegc-fence:
  apiVersion: admissionregistration.k8s.io/v1
  kind: ValidatingAdmissionPolicyBinding
  metadata:
    labels:
      app.kubernetes.io/component: fence
      app.kubernetes.io/name: cascadegc
      cascadegc.io/fence-mode: while-available
      cascadegc.io/fence-scope: cluster
    name: cascadegc-fence
  spec:
    matchResources:
      namespaceSelector:
        matchExpressions:
        - key: kubernetes.io/metadata.name
          operator: NotIn
          values:
          - cascadegc-system
    paramRef:
      name: cascadegc
      namespace: cascadegc-system
      parameterNotFoundAction: Allow
    policyName: cascadegc-fence
    validationActions:
    - Deny
