# Refuses the stock controllers what is protected, suspended or held by the breaker.
# It needs no running collector. docs/managed.md says where it cannot reach.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
labels:
  - pairs:
      app.kubernetes.io/name: cascadegc
      app.kubernetes.io/component: guards
resources:
  - protected.yaml
  - holds.yaml
