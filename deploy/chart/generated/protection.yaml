# Generated from deploy/protection by `make chart`. DO NOT EDIT.
ValidatingAdmissionPolicy/cascadegc-protect:
  apiVersion: admissionregistration.k8s.io/v1
  kind: ValidatingAdmissionPolicy
  metadata:
    labels:
      app.kubernetes.io/name: cascadegc
    name: cascadegc-protect
  spec:
    failurePolicy: Fail
    matchConstraints:
      resourceRules:
      - apiGroups:
        - '*'
        apiVersions:
        - '*'
        operations:
        - DELETE
        resources:
        - '*'
    validations:
    - expression: oldObject == null || has(oldObject.metadata.deletionTimestamp) ||
        !has(oldObject.metadata.annotations) || !('cascadegc.io/protect' in oldObject.metadata.annotations)
        || oldObject.metadata.annotations['cascadegc.io/protect'] == 'false' || variables.copiedFromItsOwner
        || variables.replacedByItsController || variables.takenOffItsNode
      message: it is protected by the annotation cascadegc.io/protect; remove that
        first
      reason: Forbidden
    variables:
    - expression: request.resource.group + '/' + request.resource.resource
      name: resource
    - expression: oldObject.metadata.?managedFields.orValue([]) .filter(e, e.?fieldsV1[?'f:metadata'][?'f:annotations'][?'f:cascadegc.io/protect'].hasValue())
        .map(e, e.manager)
      name: managers
    - expression: size(variables.managers) > 0 && variables.managers.all(m, m in ['kube-controller-manager',
        'k3s'])
      name: writtenByAController
    - expression: |-
        variables.writtenByAController && oldObject.metadata.?ownerReferences.orValue([]).exists(o, o.?controller.orValue(false) &&

          variables.resource + ' of ' + o.apiVersion + '/' + o.kind in [
            'apps/replicasets of apps/v1/Deployment',
            'apps/controllerrevisions of apps/v1/StatefulSet',
            'apps/controllerrevisions of apps/v1/DaemonSet',
            'discovery.k8s.io/endpointslices of v1/Endpoints'])
      name: copiedFromItsOwner
    - expression: |-
        variables.writtenByAController && variables.resource in ['/pods', 'batch/jobs'] && ['replicaset', 'replication', 'statefulset', 'daemon-set', 'job', 'cronjob'].exists(c,

          request.userInfo.username == 'system:serviceaccount:kube-system:' + c + '-controller')
      name: replacedByItsController
    - expression: |-
        variables.resource == '/pods' && (

          'system:nodes' in request.userInfo.?groups.orValue([]) ||
          request.userInfo.username == 'system:kube-scheduler' ||
          ['node-controller', 'pod-garbage-collector', 'device-taint-eviction-controller'].exists(c,
            request.userInfo.username == 'system:serviceaccount:kube-system:' + c))
      name: takenOffItsNode
ValidatingAdmissionPolicyBinding/cascadegc-protect:
  apiVersion: admissionregistration.k8s.io/v1
  kind: ValidatingAdmissionPolicyBinding
  metadata:
    labels:
      app.kubernetes.io/name: cascadegc
    name: cascadegc-protect
  spec:
    policyName: cascadegc-protect
    validationActions:
    - Deny
