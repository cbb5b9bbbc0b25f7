# For overlays/managed or fence: only the namespaces with the label cascadegc.io/fence=true are fenced.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
resources:
  - canary.yaml
patches:
  - target: {kind: ValidatingAdmissionPolicyBinding, name: cascadegc-fence}
    # A namespaceSelector alone would match every cluster-scoped object too.
    patch: |
      - {op: replace, path: /metadata/labels/cascadegc.io~1fence-scope, value: labelled}
      - op: add
        path: /spec/matchResources/namespaceSelector/matchLabels
        value: {cascadegc.io/fence: "true"}
      - op: add
        path: /spec/matchResources/resourceRules
        value:
          - {apiGroups: ["*"], apiVersions: ["*"], resources: ["*"], operations: ["*"], scope: Namespaced}
          - apiGroups: [""]
            apiVersions: ["*"]
            resources: [namespaces, namespaces/finalize, namespaces/status]
            operations: ["*"]
