# Apply this once, and never delete it. It is in no overlay, so that `kubectl delete -k` leaves it.
#
# An API server stops watching a built-in paramKind when the last binding that uses it goes,
# and does not start again until it is restarted. A fence or guards that were installed
# again would then see the Deployment and the Leases as they were at the uninstall.
# These policies match no request, and only keep the two watches in use.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
labels:
  - pairs:
      app.kubernetes.io/name: cascadegc-anchor
resources:
  - policies.yaml
