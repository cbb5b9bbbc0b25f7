# There is no `namespace` here: it would move the Roles that belong in kube-system and kube-public.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
labels:
  - pairs:
      app.kubernetes.io/name: cascadegc
resources:
  - namespace.yaml
  - rbac.yaml
  - deployment.yaml
  - service.yaml
  - flowschema.yaml
  - ../notice
