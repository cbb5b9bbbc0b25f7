# Lets every account read the collector's notice, and nothing else. deploy/base includes it.
# Apply it alone for a collector that runs outside the cluster. See docs/status.md.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
labels:
  - pairs:
      app.kubernetes.io/name: cascadegc
resources:
  - rbac.yaml
