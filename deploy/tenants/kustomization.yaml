# What the commands need beyond the built-in roles. docs/tenants.md describes it.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - role.yaml
