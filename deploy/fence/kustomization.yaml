# Switches the stock collector and namespace controller off, for as long as it is installed.
# overlays/managed ties it to the collector's Deployment. docs/managed.md describes both.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
labels:
  - pairs:
      app.kubernetes.io/name: cascadegc
      app.kubernetes.io/component: fence
resources:
  - policy.yaml
