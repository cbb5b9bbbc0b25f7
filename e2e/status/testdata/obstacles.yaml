# Nothing here is ever called: the rules match a kind that does not exist, and the Services do not exist.
apiVersion: apiregistration.k8s.io/v1
kind: APIService
metadata: {name: v1.broken.example.com}
spec:
  {group: broken.example.com, version: v1, groupPriorityMinimum: 1, versionPriority: 1, service: {namespace: default, name: none}}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata: {name: guard}
webhooks:
  - &webhook
    name: only-stock.example.com
    admissionReviewVersions: [v1]
    sideEffects: None
    clientConfig: {service: {namespace: default, name: none}}
    rules: [{apiGroups: [example.com], apiVersions: [v1], resources: [things], operations: [DELETE]}]
    matchConditions:
      - {name: others, expression: "request.userInfo.username != 'system:serviceaccount:kube-system:generic-garbage-collector'"}
  - <<: *webhook
    name: both.example.com
    matchConditions:
      - {name: others, expression: "request.userInfo.username != 'system:serviceaccount:kube-system:generic-garbage-collector'"}
      - {name: ours, expression: "!('system:serviceaccounts:cascadegc-system' in request.userInfo.groups)"}
  - <<: *webhook
    name: only-creates.example.com
    rules: [{apiGroups: [example.com], apiVersions: [v1], resources: [things], operations: [CREATE]}]
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {name: only-kube-system}
spec:
  matchConstraints:
    resourceRules: [{apiGroups: [example.com], apiVersions: [v1], resources: [things], operations: ["*"]}]
  validations:
    - expression: request.userInfo.username.startsWith("system:serviceaccount:kube-system:")
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata: {name: only-kube-system}
spec: {policyName: only-kube-system, validationActions: [Deny]}
