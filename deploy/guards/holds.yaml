# The server evaluates this once for each record of a suspension or of the breaker.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: cascadegc-guard-holds
spec:
  failurePolicy: Ignore # as in fence/policy.yaml
  paramKind: {apiVersion: coordination.k8s.io/v1, kind: Lease}
  matchConstraints:
    resourceRules:
      - apiGroups: ["*"]
        apiVersions: ["*"]
        resources: ["*"]
        operations: [UPDATE, DELETE]
      - apiGroups: [""]
        apiVersions: ["*"]
        resources: [namespaces/finalize]
        operations: [UPDATE]
  matchConditions:
    - name: stock
      expression: >-
        request.userInfo.username in [
          'system:serviceaccount:kube-system:generic-garbage-collector',
          'system:serviceaccount:kube-system:namespace-controller']
  variables:
    # CEL has no JSON parser, so this accepts only the exact form that internal/annotations writes.
    # Any other record has no terms, and holds all that it could reach. A quote inside a JSON
    # string is escaped, so no reason can contain one of the keys that are searched for.
    - name: aroundRoots
      expression: params.metadata.?annotations[?'cascadegc.io/suspension'].orValue('').split(',"roots":["', 2)
    - name: fromRoots
      expression: "size(variables.aroundRoots) == 2 ? variables.aroundRoots[1].split('\"]', 2) : ['', '']"
    # The roots are cut out, since one pattern over 6,000 of them would exceed CEL's budget.
    - name: withoutRoots
      expression: "size(variables.fromRoots) == 2 ? variables.aroundRoots[0] + variables.fromRoots[1] : ''"
    - name: rootsAreReadable
      expression: variables.fromRoots[0].matches(r'^([\w-]+(","[\w-]+)*)?$')
    - name: restIsReadable
      expression: >-
        size(variables.withoutRoots) < 65536 && variables.withoutRoots.matches(
          r'^\{"version":1(,"namespace":"[\w-]+")?(,"breaker":true)?' +
          r'(,"(until|reason|requester|target|id)":"([^"\\]|\\.)*")*(,"copied":true)?' +
          r'(,"namespaces":\[("[\w-]*",?)*\])?(,"released":\[("[\w-]*",?)*\])?\}$')
    - name: terms
      expression: "variables.rootsAreReadable && variables.restIsReadable ? variables.withoutRoots : ''"
    - name: roots
      expression: "variables.terms != '' && variables.fromRoots[0] != '' ? variables.fromRoots[0].split('\",\"') : []"
    - name: breaker
      expression: variables.terms.contains(',"breaker":true')
    # A record outside kube-system holds only in its own namespace.
    - name: recordedNamespace
      expression: >-
        params.metadata.namespace != 'kube-system' ? string(params.metadata.namespace) :
        variables.terms.startsWith('{"version":1,"namespace":"') ? variables.terms.split('"', 7)[5] : ''
    - name: listedNamespaces
      expression: variables.terms.find(r',"namespaces":\[[^\]]*')

    # A Namespace counts as being in itself, and for the breaker also as cluster-scoped.
    - name: isNamespace
      expression: request.resource.group == '' && request.resource.resource == 'namespaces'
    - name: place
      expression: "variables.isNamespace ? string(oldObject.metadata.name) : request.?namespace.orValue('')"
    - name: covered
      expression: >-
        variables.recordedNamespace in ['', variables.place] && (
          variables.listedNamespaces == '' ||
          variables.listedNamespaces.substring(15).split(',').exists(n,
            n == '"' + variables.place + '"' || variables.isNamespace && n == '""'))
    - name: owners
      expression: oldObject.metadata.?ownerReferences.orValue([]).map(o, o.uid)
    - name: emptying
      expression: request.userInfo.username.endsWith(':namespace-controller')
    # Only the collector knows which deletions it saw, so stock is refused every dependent.
    - name: heldByBreaker
      expression: "!variables.emptying && size(variables.owners) > 0"
    # A namespace is emptied from the bottom too, and any dependent there may be below a root.
    # The size of the list of owners is bounded to stay within CEL's budget.
    - name: inTree
      expression: >-
        oldObject.metadata.uid in variables.roots || oldObject.metadata.uid == params.metadata.uid ||
        size(variables.owners) > 100 || variables.owners.exists(uid, uid in variables.roots) ||
        variables.emptying && variables.recordedNamespace != '' && size(variables.owners) > 0
  validations:
    - expression: >-
        !variables.covered ||
        (variables.breaker ? !variables.heldByBreaker : size(variables.roots) > 0 && !variables.inTree)
      reason: Forbidden
      messageExpression: >-
        'cascadegc holds it, by the Lease ' + params.metadata.namespace + '/' + params.metadata.name
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: cascadegc-guard-holds-cluster
spec:
  policyName: cascadegc-guard-holds
  validationActions: [Deny]
  paramRef:
    namespace: kube-system
    parameterNotFoundAction: Allow
    selector:
      matchExpressions:
        - {key: cascadegc.io/suspension, operator: Exists}
        - {key: cascadegc.io/suspension, operator: NotIn, values: [expired]}
  matchResources:
    namespaceSelector:
      matchExpressions:
        - {key: kubernetes.io/metadata.name, operator: NotIn, values: [cascadegc-system]}
---
# Without a namespace, paramRef looks in the object's own.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: cascadegc-guard-holds-namespace
spec:
  policyName: cascadegc-guard-holds
  validationActions: [Deny]
  paramRef:
    parameterNotFoundAction: Allow
    selector:
      matchExpressions:
        - {key: cascadegc.io/suspension, operator: Exists}
        - {key: cascadegc.io/suspension, operator: NotIn, values: [expired]}
  matchResources:
    resourceRules:
      - {apiGroups: ["*"], apiVersions: ["*"], resources: ["*"], operations: ["*"], scope: Namespaced}
    # The other binding reads kube-system. In kube-node-lease, each heartbeat would search every node's Lease.
    namespaceSelector:
      matchExpressions:
        - {key: kubernetes.io/metadata.name, operator: NotIn, values: [cascadegc-system, kube-system, kube-node-lease]}
