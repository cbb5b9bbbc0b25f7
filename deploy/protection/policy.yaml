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
    # These controllers copy all of an owner's annotations. The copy protects nothing, as in internal/annotations/protect.go.
    - name: copiedFromItsOwner
      expression: >-
        variables.writtenByAController &&
        oldObject.metadata.?ownerReferences.orValue([]).exists(o, o.?controller.orValue(false) &&
          variables.resource + ' of ' + o.apiVersion + '/' + o.kind in [
            'apps/replicasets of apps/v1/Deployment',
            'apps/controllerrevisions of apps/v1/StatefulSet',
            'apps/controllerrevisions of apps/v1/DaemonSet',
            'discovery.k8s.io/endpointslices of v1/Endpoints'])
    # A template's annotation keeps Pods and Jobs out of cascades, and must not stop scaling or a rollout.
    - name: replacedByItsController
      expression: >-
        variables.writtenByAController && variables.resource in ['/pods', 'batch/jobs'] &&
        ['replicaset', 'replication', 'statefulset', 'daemon-set', 'job', 'cronjob'].exists(c,
          request.userInfo.username == 'system:serviceaccount:kube-system:' + c + '-controller')
    # A Pod cannot be kept on a node that is dead, tainted or full, nor a mirror Pod without its static one.
    - name: takenOffItsNode
      expression: >-
        variables.resource == '/pods' && (
          'system:nodes' in request.userInfo.?groups.orValue([]) ||
          request.userInfo.username == 'system:kube-scheduler' ||
          ['node-controller', 'pod-garbage-collector', 'device-taint-eviction-controller'].exists(c,
            request.userInfo.username == 'system:serviceaccount:kube-system:' + c))
  validations:
    # An object that is already terminating cannot be saved, and a kubelet must be able to finish a Pod.
    - expression: >-
        oldObject == null ||
        has(oldObject.metadata.deletionTimestamp) ||
        !has(oldObject.metadata.annotations) ||
        !('cascadegc.io/protect' in oldObject.metadata.annotations) ||
        oldObject.metadata.annotations['cascadegc.io/protect'] == 'false' ||
        variables.copiedFromItsOwner || variables.replacedByItsController || variables.takenOffItsNode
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
