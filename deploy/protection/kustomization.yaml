# Optional, and independent of the collector. It needs Kubernetes 1.30 or later.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
labels:
  - pairs:
      app.kubernetes.io/name: cascadegc
resources:
  - policy.yaml
