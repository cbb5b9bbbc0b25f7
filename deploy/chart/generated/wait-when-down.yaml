# Generated from deploy/components/wait-when-down by `make chart`. DO NOT EDIT.
ValidatingAdmissionPolicy/cascadegc-fence:
  spec:
    validations:
    - expression: has(params.metadata.deletionTimestamp)
      message: cascadegc collects here, in place of the stock controllers
      reason: Forbidden
ValidatingAdmissionPolicyBinding/cascadegc-fence:
  metadata:
    labels:
      cascadegc.io/fence-mode: while-installed
