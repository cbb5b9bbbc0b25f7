# Keeps deleted objects for gc undo, on one volume that both replicas share with the journal.
# It includes the component serve, so list it in place of that. It also needs a ConfigMap named
# cascadegc-trash in cascadegc-system, whose key "recipient" is an age public key for Secrets.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
components:
  - ../serve
resources:
  - volume.yaml
patches:
  - target: {kind: Deployment, name: cascadegc}
    patch: |
      - {op: add, path: /spec/template/spec/containers/0/args/-, value: --trash=/var/lib/cascadegc/trash}
      - {op: add, path: /spec/template/spec/containers/0/args/-, value: --trash-recipient=$(TRASH_RECIPIENT)}
      - {op: add, path: /spec/template/spec/containers/0/args/-, value: --serve=trash}
  - target: {kind: ClusterRole, name: cascadegc-reader}
    patch: |
      - {op: add, path: /rules/0/nonResourceURLs/-, value: /trash}
  - patch: |
      apiVersion: apps/v1
      kind: Deployment
      metadata: {name: cascadegc, namespace: cascadegc-system}
      spec:
        template:
          metadata:
            labels: {cascadegc.io/volume: trash}
          spec:
            # Only Pods on one node can share a ReadWriteOnce volume.
            affinity:
              podAffinity:
                requiredDuringSchedulingIgnoredDuringExecution:
                  - topologyKey: kubernetes.io/hostname
                    labelSelector:
                      matchLabels: {cascadegc.io/volume: trash}
            containers:
              - name: gc
                env:
                  - name: TRASH_RECIPIENT
                    valueFrom:
                      configMapKeyRef: {name: cascadegc-trash, key: recipient}
            volumes:
              - {name: journal, emptyDir: null, persistentVolumeClaim: {claimName: cascadegc}}
