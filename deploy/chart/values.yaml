# docs/install.md describes these values, and what an uninstall leaves.

# observe           one replica logs what it would do, with an account that can only read
# beside-stock      collects beside the stock collector, and leaves namespaces to stock
# managed           fences stock out with an admission policy, as on EKS, GKE or AKS
# instead-of-stock  for a controller manager whose collector you switch off
mode: beside-stock

image:
  repository: cascadegc
  tag: "" # the chart's appVersion
  digest: "" # sha256:..., in place of the tag
  pullPolicy: ""
  pullSecrets: [] # names of Secrets

# For the mode managed.
fence:
  scope: cluster # or labelled: only the namespaces with cascadegc.io/fence=true
  whenDown: hand-back # or wait: stock stays fenced while no replica is available

scope:
  namespaces: [] # collect, and have rights, only there; they must exist
  ignoreResources: [] # such as widgets.example.com, or "*.example.com"

guards:
  maxDangling: 100 # the breaker's limit; 0 is off
  restoreHold: 1h # 0s is off
  bindStock: false # refuse stock what a guard holds; the mode managed always does
  refuseDeletes: false # refuse everybody the deletion of a protected object

# Count the owners in the annotation cascadegc.io/owners, and guard who may set it.
crossNamespaceOwners: false

# Let the built-in roles admin, edit and view read the few further kinds that the commands need.
tenantRole: false

# Keep a journal, and serve it and the graph over TLS. /metrics then uses TLS too.
journal:
  enabled: false
  tlsSecret: cascadegc-tls # a kubernetes.io/tls Secret that you create
  maxSize: "" # 256Mi
  maxAge: "" # 720h
  volumeSize: 512Mi # of each Pod's emptyDir; with a trash, the journal is on that volume

# Keep deleted objects for gc undo. It switches the journal on.
trash:
  enabled: false
  recipients: [] # age public keys for Secrets; with none, the key "recipient" of your ConfigMap cascadegc-trash
  required: false # write nothing while the trash is not recording
  maxSize: "" # 1Gi
  maxAge: "" # 168h
  volume:
    size: 4Gi
    storageClass: ""
    accessMode: ReadWriteOnce # which puts the replicas on one node; or ReadWriteMany

monitoring:
  serviceMonitor: false # this and the alerts need the Prometheus operator's CRDs
  alerts: false
  dashboard: false # a ConfigMap for Grafana's sidecar
  labels: {} # for all three, if your Prometheus selects by label
  # With a journal, how the ServiceMonitor checks the certificate. If empty, it expects
  # the name cascadegc.cascadegc-system.svc, and ca.crt in the journal's Secret.
  tlsConfig: {}

replicas: 2 # the mode observe has one
resources:
  requests: {cpu: 50m, memory: 128Mi}
  limits: {cpu: "2", memory: 512Mi}
extraArgs: [] # more flags of gc run
podAnnotations: {}
nodeSelector:
  kubernetes.io/os: linux
tolerations: []
