# For a controller manager that runs with --controllers=*,-garbage-collector-controller.
# No deletion cascades without these Pods, so they are scheduled first and evicted last.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - ../../base
patches:
  - patch: |
      apiVersion: apps/v1
      kind: Deployment
      metadata: {name: cascadegc, namespace: cascadegc-system}
      spec:
        template:
          spec:
            priorityClassName: system-cluster-critical
            tolerations:
              - {key: CriticalAddonsOnly, operator: Exists}
              - {key: node-role.kubernetes.io/control-plane, operator: Exists, effect: NoSchedule}
