apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: cascadegc-owners
  labels: {app.kubernetes.io/name: cascadegc}
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      # A write to a status can change annotations too.
      - apiGroups: ["*"]
        apiVersions: ["*"]
        resources: ["*/*"]
        operations: [CREATE, UPDATE]
  matchConditions:
    - name: edited
      expression: >-
        ['cascadegc.io/owners', 'cascadegc.io/owners-seen'].exists(key,
          object.?metadata.?annotations[?key].orValue('') !=
            (oldObject == null ? '' : oldObject.?metadata.?annotations[?key].orValue('')))
    # These copy annotations from an owner or its template, before the collector can mark them as copies.
    - name: not-a-copying-controller
      expression: >-
        request.userInfo.username != 'system:kube-controller-manager' &&
        !['deployment', 'replicaset', 'replication', 'statefulset', 'daemon-set', 'job', 'cronjob',
          'ephemeral-volume', 'endpointslicemirroring'].exists(c,
            request.userInfo.username == 'system:serviceaccount:kube-system:' + c + '-controller')
  variables:
    - name: vouches
      expression: authorizer.group('cascadegc.io').resource('owners').check('vouch').allowed()

    # Each of these has two values: before the write, and after it. CEL has no JSON parser, so
    # owners-seen is read only in the exact form that internal/annotations writes.
    - name: annotations
      expression: "[oldObject == null ? {} : oldObject.metadata.?annotations.orValue({}), object.metadata.?annotations.orValue({})]"
    - name: seen
      expression: variables.annotations.map(a, string(a[?'cascadegc.io/owners-seen'].orValue('')))
    - name: seenIsReadable
      expression: variables.seen.map(s, s.matches(r'^\{"version":1,"uid":"[\w-]+"(,"owners":\[("[\w-]+",?)*\])?\}$'))
    - name: copied
      expression: "[0, 1].map(i, variables.seenIsReadable[i] && variables.seen[i].split('\"')[5] != object.metadata.?uid.orValue(''))"
    - name: vouched
      expression: >-
        [0, 1].map(i, variables.copied[i] ? [] : variables.seen[i].find(r'\[.*').findAll(r'[\w-]+'))
    # A copy's list counts for nothing, so anyone may write one. Its entries are judged when they begin to count.
    - name: list
      expression: "[0, 1].map(i, variables.copied[i] ? '' : string(variables.annotations[i][?'cascadegc.io/owners'].orValue('')))"
    - name: entries
      expression: >-
        variables.list.map(list, list.findAll(r'\{[^}]*').map(entry,
          ['apiVersion', 'kind', 'namespace', 'name', 'uid'].map(key,
            entry.findAll('"' + key + r'"\s*:\s*"[^"]*').map(member, member.split('"')[3]))))

    - name: exempt
      expression: variables.list[0] == variables.list[1] || variables.vouches
    # With no escapes, other keys or repeated keys, the collector reads the same entries as this policy.
    - name: listIsPlain
      expression: >-
        variables.list[1].matches(
          r'^\s*(\[(\s*\{(\s*("(apiVersion|kind|namespace|name|uid)"\s*:\s*"[^"\\{}]*"|' +
          r'"(blockOwnerDeletion|controller)"\s*:\s*(true|false))\s*,?)*\}\s*,?)*\s*\])?\s*$') &&
        variables.entries[1].all(entry, entry.all(values, size(values) <= 1))
    - name: added
      expression: >-
        variables.entries[1].filter(entry, !(entry in variables.entries[0])).map(entry, entry.map(values, values.join('')))
    # An entry has a kind, and a right names a resource. A policy cannot ask discovery.
    - name: plurals
      expression: >-
        variables.added.map(entry, entry[1].lowerAscii()).map(kind,
          kind == 'endpoints' ? kind :
          kind.matches('[^aeiou]y$') ? kind.substring(0, size(kind) - 1) + 'ies' :
          kind.matches('(s|x|z|ch|sh)$') ? kind + 'es' : kind + 's')
    - name: reads
      expression: >-
        [0, 1, 2, 3, 4, 5, 6, 7].filter(i, !variables.exempt && i < size(variables.added)).map(i,
          authorizer.group(variables.added[i][0].find('^[^/]*/').replace('/', '')).resource(variables.plurals[i])
            .namespace(variables.added[i][2]).name(variables.added[i][3]))
    # A message has no authorizer, so this must not rest on vouches.
    - name: unreadableOwner
      expression: >-
        'only someone who may get an owner may add it to cascadegc.io/owners: here that takes get on ' + variables.plurals.join(', ')
  validations:
    - expression: >-
        variables.seen[1] in ['', variables.seen[0]] ||
        variables.seenIsReadable[1] && variables.vouched[1].all(uid, uid in variables.vouched[0]) ||
        variables.vouches
      reason: Forbidden
      message: only the collector may vouch for owners in cascadegc.io/owners-seen
    - expression: >-
        variables.exempt ||
        authorizer.group(request.resource.group).resource(request.resource.resource)
          .namespace(request.?namespace.orValue('')).name(request.?name.orValue('')).check('delete').allowed()
      reason: Forbidden
      message: only someone who may delete the object may change cascadegc.io/owners
    - expression: variables.exempt || variables.listIsPlain
      message: cascadegc.io/owners must be a JSON list of references, with no escapes and no unknown or repeated keys
    - expression: variables.exempt || size(variables.added) <= 8
      message: one write may add at most 8 owners to cascadegc.io/owners
    # CEL's budget allows two questions to the authorizer in one expression.
    - expression: "[0, 1].all(i, i >= size(variables.reads) || variables.reads[i].check('get').allowed())"
      reason: Forbidden
      messageExpression: string(variables.unreadableOwner)
    - expression: "[2, 3].all(i, i >= size(variables.reads) || variables.reads[i].check('get').allowed())"
      reason: Forbidden
      messageExpression: string(variables.unreadableOwner)
    - expression: "[4, 5].all(i, i >= size(variables.reads) || variables.reads[i].check('get').allowed())"
      reason: Forbidden
      messageExpression: string(variables.unreadableOwner)
    - expression: "[6, 7].all(i, i >= size(variables.reads) || variables.reads[i].check('get').allowed())"
      reason: Forbidden
      messageExpression: string(variables.unreadableOwner)
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: cascadegc-owners
  labels: {app.kubernetes.io/name: cascadegc}
spec:
  policyName: cascadegc-owners
  validationActions: [Deny]
