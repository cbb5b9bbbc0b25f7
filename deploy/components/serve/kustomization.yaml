# Keeps a journal, and serves it and the graph over TLS to callers whom RBAC allows.
# It needs a kubernetes.io/tls Secret named cascadegc-tls in cascadegc-system.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
resources:
  - rbac.yaml
patches:
  - target: {kind: Deployment, name: cascadegc}
    patch: |
      - {op: add, path: /spec/template/spec/containers/0/args/-, value: --journal=/var/lib/cascadegc}
      - {op: add, path: /spec/template/spec/containers/0/args/-, value: --serve=graph}
      - {op: add, path: /spec/template/spec/containers/0/args/-, value: --serve=journal}
      - {op: add, path: /spec/template/spec/containers/0/args/-, value: --tls-cert-file=/etc/cascadegc/tls.crt}
      - {op: add, path: /spec/template/spec/containers/0/args/-, value: --tls-key-file=/etc/cascadegc/tls.key}
  - patch: |
      apiVersion: apps/v1
      kind: Deployment
      metadata: {name: cascadegc, namespace: cascadegc-system}
      spec:
        template:
          spec:
            containers:
              - name: gc
                livenessProbe: {httpGet: {scheme: HTTPS}}
                readinessProbe: {httpGet: {scheme: HTTPS}}
                volumeMounts:
                  - {name: journal, mountPath: /var/lib/cascadegc}
                  - {name: tls, mountPath: /etc/cascadegc, readOnly: true}
            volumes:
              - {name: journal, emptyDir: {sizeLimit: 512Mi}}
              - {name: tls, secret: {secretName: cascadegc-tls}}
