# The collector as a second container of your own Pod, for that Pod's namespace.
# It needs no cluster-wide right. Choose the namespace with `kubectl apply -n`.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - workload.yaml
  - role.yaml
patches:
  - path: container.yaml
    target: {kind: Deployment}
