# Generated from deploy/guards by `make chart`. DO NOT EDIT.
ValidatingAdmissionPolicy/cascadegc-guard-holds:
  apiVersion: admissionregistration.k8s.io/v1
  kind: ValidatingAdmissionPolicy
  metadata:
    labels:
      app.kubernetes.io/component: guards
      app.kubernetes.io/name: cascadegc
    name: cascadegc-guard-holds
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
    paramKind:
      apiVersion: coordination.k8s.io/v1
      kind: Lease
    validations:
    - expression: '!variables.covered || (variables.breaker ? !variables.heldByBreaker
        : size(variables.roots) > 0 && !variables.inTree)'
      messageExpression: '''cascadegc holds it, by the Lease '' + params.metadata.namespace
        + ''/'' + params.metadata.name'
      reason: Forbidden
    variables:
    - expression: params.metadata.?annotations[?'cascadegc.io/suspension'].orValue('').split(',"roots":["',
        2)
      name: aroundRoots
    - expression: 'size(variables.aroundRoots) == 2 ? variables.aroundRoots[1].split(''"]'',
        2) : ['''', '''']'
      name: fromRoots
    - expression: 'size(variables.fromRoots) == 2 ? variables.aroundRoots[0] + variables.fromRoots[1]
        : '''''
      name: withoutRoots
    - expression: variables.fromRoots[0].matches(r'^([\w-]+(","[\w-]+)*)?$')
      name: rootsAreReadable
    - expression: |-
        size(variables.withoutRoots) < 65536 && variables.withoutRoots.matches(

          r'^\{"version":1(,"namespace":"[\w-]+")?(,"breaker":true)?' +
          r'(,"(until|reason|requester|target|id)":"([^"\\]|\\.)*")*(,"copied":true)?' +
          r'(,"namespaces":\[("[\w-]*",?)*\])?(,"released":\[("[\w-]*",?)*\])?\}$')
      name: restIsReadable
    - expression: 'variables.rootsAreReadable && variables.restIsReadable ? variables.withoutRoots
        : '''''
      name: terms
    - expression: 'variables.terms != '''' && variables.fromRoots[0] != '''' ? variables.fromRoots[0].split(''","'')
        : []'
      name: roots
    - expression: variables.terms.contains(',"breaker":true')
      name: breaker
    - expression: 'params.metadata.namespace != ''kube-system'' ? string(params.metadata.namespace)
        : variables.terms.startsWith(''{"version":1,"namespace":"'') ? variables.terms.split(''"'',
        7)[5] : '''''
      name: recordedNamespace
    - expression: variables.terms.find(r',"namespaces":\[[^\]]*')
      name: listedNamespaces
    - expression: request.resource.group == '' && request.resource.resource == 'namespaces'
      name: isNamespace
    - expression: 'variables.isNamespace ? string(oldObject.metadata.name) : request.?namespace.orValue('''')'
      name: place
    - expression: |-
        variables.recordedNamespace in ['', variables.place] && (

          variables.listedNamespaces == '' ||
          variables.listedNamespaces.substring(15).split(',').exists(n,
            n == '"' + variables.place + '"' || variables.isNamespace && n == '""'))
      name: covered
    - expression: oldObject.metadata.?ownerReferences.orValue([]).map(o, o.uid)
      name: owners
    - expression: request.userInfo.username.endsWith(':namespace-controller')
      name: emptying
    - expression: '!variables.emptying && size(variables.owners) > 0'
      name: heldByBreaker
    - expression: oldObject.metadata.uid in variables.roots || oldObject.metadata.uid
        == params.metadata.uid || size(variables.owners) > 100 || variables.owners.exists(uid,
        uid in variables.roots) || variables.emptying && variables.recordedNamespace
        != '' && size(variables.owners) > 0
      name: inTree
ValidatingAdmissionPolicy/cascadegc-guard-protected:
  apiVersion: admissionregistration.k8s.io/v1
  kind: ValidatingAdmissionPolicy
  metadata:
    labels:
      app.kubernetes.io/component: guards
      app.kubernetes.io/name: cascadegc
    name: cascadegc-guard-protected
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
        - DELETE
        resources:
        - '*'
    validations:
    - expression: has(oldObject.metadata.deletionTimestamp) || oldObject.metadata.?annotations[?'cascadegc.io/protect'].orValue('false')
        == 'false' || variables.copiedFromItsOwner
      message: it is protected by the annotation cascadegc.io/protect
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
ValidatingAdmissionPolicyBinding/cascadegc-guard-holds-cluster:
  apiVersion: admissionregistration.k8s.io/v1
  kind: ValidatingAdmissionPolicyBinding
  metadata:
    labels:
      app.kubernetes.io/component: guards
      app.kubernetes.io/name: cascadegc
    name: cascadegc-guard-holds-cluster
  spec:
    matchResources:
      namespaceSelector:
        matchExpressions:
        - key: kubernetes.io/metadata.name
          operator: NotIn
          values:
          - cascadegc-system
    paramRef:
      namespace: kube-system
      parameterNotFoundAction: Allow
      selector:
        matchExpressions:
        - key: cascadegc.io/suspension
          operator: Exists
        - key: cascadegc.io/suspension
          operator: NotIn
          values:
          - expired
    policyName: cascadegc-guard-holds
    validationActions:
    - Deny
ValidatingAdmissionPolicyBinding/cascadegc-guard-holds-namespace:
  apiVersion: admissionregistration.k8s.io/v1
  kind: ValidatingAdmissionPolicyBinding
  metadata:
    labels:
      app.kubernetes.io/component: guards
      app.kubernetes.io/name: cascadegc
    name: cascadegc-guard-holds-namespace
  spec:
    matchResources:
      namespaceSelector:
        matchExpressions:
        - key: kubernetes.io/metadata.name
          operator: NotIn
          values:
          - cascadegc-system
          - kube-system
          - kube-node-lease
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
    paramRef:
      parameterNotFoundAction: Allow
      selector:
        matchExpressions:
        - key: cascadegc.io/suspension
          operator: Exists
        - key: cascadegc.io/suspension
          operator: NotIn
          values:
          - expired
    policyName: cascadegc-guard-holds
    validationActions:
    - Deny
ValidatingAdmissionPolicyBinding/cascadegc-guard-protected:
  apiVersion: admissionregistration.k8s.io/v1
  kind: ValidatingAdmissionPolicyBinding
  metadata:
    labels:
      app.kubernetes.io/component: guards
      app.kubernetes.io/name: cascadegc
    name: cascadegc-guard-protected
  spec:
    matchResources:
      namespaceSelector:
        matchExpressions:
        - key: kubernetes.io/metadata.name
          operator: NotIn
          values:
          - cascadegc-system
    policyName: cascadegc-guard-protected
    validationActions:
    - Deny
