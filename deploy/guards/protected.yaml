apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: cascadegc-guard-protected
spec:
  failurePolicy: Ignore # as in fence/policy.yaml
  matchConstraints:
    resourceRules:
      - apiGroups: ["*"]
        apiVersions: ["*"]
        resources: ["*"]
        operations: [DELETE]
  matchConditions:
    - name: stock
      expression: >-
        request.userInfo.username in [
          'system:serviceaccount:kube-system:generic-garbage-collector',
          'system:serviceaccount:kube-system:namespace-controller']
  # These are the variables of protection/policy.yaml, word for word. A test compares them.
  variables:
    - name: resource
      expression: "request.resource.group + '/' + request.resource.resource"
    - name: managers
      expression: >-
        oldObject.metadata.?managedFields.orValue([])
        .filter(e, e.?fieldsV1[?'f:metadata'][?'f:annotations'][?'f:cascadegc.io/protect'].hasValue())
        .map(e, e.manager)
    - name: writtenByAController
      expression: "size(variables.managers) > 0 && variables.managers.all(m, m in ['kube-controller-manager', 'k3s'])"
    - name: copiedFromItsOwner
      expression: >-
        variables.writtenByAController &&
        oldObject.metadata.?ownerReferences.orValue([]).exists(o, o.?controller.orValue(false) &&
          variables.resource + ' of ' + o.apiVersion + '/' + o.kind in [
            'apps/replicasets of apps/v1/Deployment',
            'apps/controllerrevisions of apps/v1/StatefulSet',
            'apps/controllerrevisions of apps/v1/DaemonSet',
            'discovery.k8s.io/endpointslices of v1/Endpoints'])
  validations:
    - expression: >-
        has(oldObject.metadata.deletionTimestamp) ||
        oldObject.metadata.?annotations[?'cascadegc.io/protect'].orValue('false') == 'false' ||
        variables.copiedFromItsOwner
      reason: Forbidden
      message: it is protected by the annotation cascadegc.io/protect
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: cascadegc-guard-protected
spec:
  policyName: cascadegc-guard-protected
  validationActions: [Deny]
  matchResources:
    namespaceSelector:
      matchExpressions:
        - {key: kubernetes.io/metadata.name, operator: NotIn, values: [cascadegc-system]}
