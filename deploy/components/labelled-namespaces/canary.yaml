# Brings the collector's canary inside the fence, so that it shows whether the fence works.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: cascadegc-fence-canary
  labels:
    app.kubernetes.io/name: cascadegc
    app.kubernetes.io/component: fence
spec:
  policyName: cascadegc-fence
  validationActions: [Deny]
  # The server ignores this if the policy has no parameter, as in deploy/fence.
  paramRef: {namespace: cascadegc-system, name: cascadegc, parameterNotFoundAction: Allow}
  matchResources:
    resourceRules:
      - {apiGroups: [coordination.k8s.io], apiVersions: ["*"], resources: [leases], operations: ["*"]}
    namespaceSelector:
      matchLabels: {kubernetes.io/metadata.name: kube-system}
    objectSelector:
      matchLabels: {cascadegc.io/canary: "true"}
