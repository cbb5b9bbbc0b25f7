# Generated from deploy/components/labelled-namespaces by `make chart`. DO NOT EDIT.
ValidatingAdmissionPolicyBinding/cascadegc-fence:
  metadata:
    labels:
      cascadegc.io/fence-scope: labelled
  spec:
    matchResources:
      namespaceSelector:
        matchLabels:
          cascadegc.io/fence: "true"
      resourceRules:
      - apiGroups:
        - '*'
        apiVersions:
        - '*'
        operations:
        - '*'
        resources:
        - '*'
        scope: Namespaced
      - apiGroups:
        - ""
        apiVersions:
        - '*'
        operations:
        - '*'
        resources:
        - namespaces
        - namespaces/finalize
        - namespaces/status
ValidatingAdmissionPolicyBinding/cascadegc-fence-canary:
  apiVersion: admissionregistration.k8s.io/v1
  kind: ValidatingAdmissionPolicyBinding
  metadata:
    labels:
      app.kubernetes.io/component: fence
      app.kubernetes.io/name: cascadegc
    name: cascadegc-fence-canary
  spec:
    matchResources:
      namespaceSelector:
        matchLabels:
          kubernetes.io/metadata.name: kube-system
      objectSelector:
        matchLabels:
          cascadegc.io/canary: "true"
      resourceRules:
      - apiGroups:
        - coordination.k8s.io
        apiVersions:
        - '*'
        operations:
        - '*'
        resources:
        - leases
    paramRef:
      name: cascadegc
      namespace: cascadegc-system
      parameterNotFoundAction: Allow
    policyName: cascadegc-fence
    validationActions:
    - Deny
