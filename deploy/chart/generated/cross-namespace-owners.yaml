# Generated from deploy/components/cross-namespace-owners by `make chart`. DO NOT EDIT.
ClusterRole/cascadegc-owners:
  apiVersion: rbac.authorization.k8s.io/v1
  kind: ClusterRole
  metadata:
    labels:
      app.kubernetes.io/name: cascadegc
    name: cascadegc-owners
  rules:
  - apiGroups:
    - cascadegc.io
    resources:
    - owners
    verbs:
    - vouch
  - apiGroups:
    - rbac.authorization.k8s.io
    resources:
    - roles
    - clusterroles
    verbs:
    - escalate
    - bind
ClusterRoleBinding/cascadegc-owners:
  apiVersion: rbac.authorization.k8s.io/v1
  kind: ClusterRoleBinding
  metadata:
    labels:
      app.kubernetes.io/name: cascadegc
    name: cascadegc-owners
  roleRef:
    apiGroup: rbac.authorization.k8s.io
    kind: ClusterRole
    name: cascadegc-owners
  subjects:
  - kind: ServiceAccount
    name: cascadegc
    namespace: cascadegc-system
ValidatingAdmissionPolicy/cascadegc-owners:
  apiVersion: admissionregistration.k8s.io/v1
  kind: ValidatingAdmissionPolicy
  metadata:
    labels:
      app.kubernetes.io/name: cascadegc
    name: cascadegc-owners
  spec:
    failurePolicy: Fail
    matchConditions:
    - expression: |-
        ['cascadegc.io/owners', 'cascadegc.io/owners-seen'].exists(key,

          object.?metadata.?annotations[?key].orValue('') !=
            (oldObject == null ? '' : oldObject.?metadata.?annotations[?key].orValue('')))
      name: edited
    - expression: |-
        request.userInfo.username != 'system:kube-controller-manager' && !['deployment', 'replicaset', 'replication', 'statefulset', 'daemon-set', 'job', 'cronjob',

          'ephemeral-volume', 'endpointslicemirroring'].exists(c,
            request.userInfo.username == 'system:serviceaccount:kube-system:' + c + '-controller')
      name: not-a-copying-controller
    matchConstraints:
      resourceRules:
      - apiGroups:
        - '*'
        apiVersions:
        - '*'
        operations:
        - CREATE
        - UPDATE
        resources:
        - '*/*'
    validations:
    - expression: variables.seen[1] in ['', variables.seen[0]] || variables.seenIsReadable[1]
        && variables.vouched[1].all(uid, uid in variables.vouched[0]) || variables.vouches
      message: only the collector may vouch for owners in cascadegc.io/owners-seen
      reason: Forbidden
    - expression: |-
        variables.exempt || authorizer.group(request.resource.group).resource(request.resource.resource)

          .namespace(request.?namespace.orValue('')).name(request.?name.orValue('')).check('delete').allowed()
      message: only someone who may delete the object may change cascadegc.io/owners
      reason: Forbidden
    - expression: variables.exempt || variables.listIsPlain
      message: cascadegc.io/owners must be a JSON list of references, with no escapes
        and no unknown or repeated keys
    - expression: variables.exempt || size(variables.added) <= 8
      message: one write may add at most 8 owners to cascadegc.io/owners
    - expression: '[0, 1].all(i, i >= size(variables.reads) || variables.reads[i].check(''get'').allowed())'
      messageExpression: string(variables.unreadableOwner)
      reason: Forbidden
    - expression: '[2, 3].all(i, i >= size(variables.reads) || variables.reads[i].check(''get'').allowed())'
      messageExpression: string(variables.unreadableOwner)
      reason: Forbidden
    - expression: '[4, 5].all(i, i >= size(variables.reads) || variables.reads[i].check(''get'').allowed())'
      messageExpression: string(variables.unreadableOwner)
      reason: Forbidden
    - expression: '[6, 7].all(i, i >= size(variables.reads) || variables.reads[i].check(''get'').allowed())'
      messageExpression: string(variables.unreadableOwner)
      reason: Forbidden
    variables:
    - expression: authorizer.group('cascadegc.io').resource('owners').check('vouch').allowed()
      name: vouches
    - expression: '[oldObject == null ? {} : oldObject.metadata.?annotations.orValue({}),
        object.metadata.?annotations.orValue({})]'
      name: annotations
    - expression: variables.annotations.map(a, string(a[?'cascadegc.io/owners-seen'].orValue('')))
      name: seen
    - expression: variables.seen.map(s, s.matches(r'^\{"version":1,"uid":"[\w-]+"(,"owners":\[("[\w-]+",?)*\])?\}$'))
      name: seenIsReadable
    - expression: '[0, 1].map(i, variables.seenIsReadable[i] && variables.seen[i].split(''"'')[5]
        != object.metadata.?uid.orValue(''''))'
      name: copied
    - expression: '[0, 1].map(i, variables.copied[i] ? [] : variables.seen[i].find(r''\[.*'').findAll(r''[\w-]+''))'
      name: vouched
    - expression: '[0, 1].map(i, variables.copied[i] ? '''' : string(variables.annotations[i][?''cascadegc.io/owners''].orValue('''')))'
      name: list
    - expression: |-
        variables.list.map(list, list.findAll(r'\{[^}]*').map(entry,

          ['apiVersion', 'kind', 'namespace', 'name', 'uid'].map(key,
            entry.findAll('"' + key + r'"\s*:\s*"[^"]*').map(member, member.split('"')[3]))))
      name: entries
    - expression: variables.list[0] == variables.list[1] || variables.vouches
      name: exempt
    - expression: |-
        variables.list[1].matches(

          r'^\s*(\[(\s*\{(\s*("(apiVersion|kind|namespace|name|uid)"\s*:\s*"[^"\\{}]*"|' +
          r'"(blockOwnerDeletion|controller)"\s*:\s*(true|false))\s*,?)*\}\s*,?)*\s*\])?\s*$') &&
        variables.entries[1].all(entry, entry.all(values, size(values) <= 1))
      name: listIsPlain
    - expression: variables.entries[1].filter(entry, !(entry in variables.entries[0])).map(entry,
        entry.map(values, values.join('')))
      name: added
    - expression: |-
        variables.added.map(entry, entry[1].lowerAscii()).map(kind,

          kind == 'endpoints' ? kind :
          kind.matches('[^aeiou]y$') ? kind.substring(0, size(kind) - 1) + 'ies' :
          kind.matches('(s|x|z|ch|sh)$') ? kind + 'es' : kind + 's')
      name: plurals
    - expression: |-
        [0, 1, 2, 3, 4, 5, 6, 7].filter(i, !variables.exempt && i < size(variables.added)).map(i,

          authorizer.group(variables.added[i][0].find('^[^/]*/').replace('/', '')).resource(variables.plurals[i])
            .namespace(variables.added[i][2]).name(variables.added[i][3]))
      name: reads
    - expression: '''only someone who may get an owner may add it to cascadegc.io/owners:
        here that takes get on '' + variables.plurals.join('', '')'
      name: unreadableOwner
ValidatingAdmissionPolicyBinding/cascadegc-owners:
  apiVersion: admissionregistration.k8s.io/v1
  kind: ValidatingAdmissionPolicyBinding
  metadata:
    labels:
      app.kubernetes.io/name: cascadegc
    name: cascadegc-owners
  spec:
    policyName: cascadegc-owners
    validationActions:
    - Deny
