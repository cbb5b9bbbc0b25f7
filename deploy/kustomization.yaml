# The whole-cluster install. docs/install.md describes it and the overlays.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - base
