# docs/deploy.md walks through these. image.repository, the database and nats.url have no default.

# Starts the name of every object. The default is the release's name, with "serac" in it.
fullnameOverride: ""

image:
  repository: ""
  # The default is the chart's appVersion. A digest outranks the tag.
  tag: ""
  digest: ""
  pullPolicy: IfNotPresent
  pullSecrets: []

# Serac's configuration file: catalog, policies, switches, limits, webhooks, auth, telemetry.sources and so on.
# It goes into a ConfigMap, so write ${NAME} for each secret. Addresses, databases, NATS and TLS are set below.
# Only scanners and executors get `catalog`, only schedulers `webhooks`, and only telemetry `telemetry`. So nest the sections: no dots.
config: {}

logLevel: info

# PostgreSQL, for schedulers and telemetry. Give a URL, or a Secret that holds one.
database:
  url: ""
  existingSecret: ""
  key: url

nats:
  # Servers with JetStream, between commas.
  url: ""
  # How many servers hold each stream. Use 3 on a cluster.
  replicas: 1
  auth:
    # none, credentials-file, nkey-file, token or password.
    kind: none
    # Only for a password.
    user: ""
    # Give the credential, or a Secret that holds it.
    value: ""
    existingSecret: ""
    key: credential
  tls:
    # A Secret with ca.crt, and with tls.crt and tls.key if clientCertificate is true.
    existingSecret: ""
    clientCertificate: false

auth:
  # A Secret with service-token and admin-token. Without one the chart draws both, and keeps them across upgrades.
  existingSecret: ""
  # false leaves out the caller "admin". config.auth must then name someone.
  adminToken: true

tls:
  # generated:    the chart makes an authority and a certificate, and keeps them across upgrades.
  # cert-manager: issuerRef signs a Certificate. The issuer must fill in ca.crt.
  # existing:     existingSecret has tls.crt, tls.key and ca.crt.
  # mesh:         no TLS, since something else encrypts the network.
  mode: generated
  existingSecret: ""
  issuerRef: {}
  # More names by which clients call the API.
  extraNames: []

# The API, over gRPC (8471) and HTTP (8470).
service:
  type: ClusterIP
  annotations: {}

# What every pod has. scheduler, scanner, telemetry, executor and each pool may set any of these keys for itself.
# Maps are merged, and lists are replaced.
common:
  replicas: 2
  resources:
    requests: {cpu: 250m, memory: 512Mi}
    limits: {memory: 1Gi}
  # For a PodDisruptionBudget.
  maxUnavailable: 1
  serviceAccount:
    # An account that exists. Without one, the chart makes one with these annotations.
    existing: ""
    annotations: {}
  # Variables for ${NAME} in config. The chart puts secretEnv into a Secret. env and envFrom are a container's.
  secretEnv: {}
  env: []
  envFrom: []
  volumes: []
  volumeMounts: []
  podLabels: {}
  podAnnotations: {}
  nodeSelector: {}
  tolerations: []
  affinity: {}
  # One without a labelSelector counts the Deployment's own pods.
  topologySpreadConstraints:
    - {topologyKey: kubernetes.io/hostname, maxSkew: 1, whenUnsatisfiable: ScheduleAnyway}
    - {topologyKey: topology.kubernetes.io/zone, maxSkew: 1, whenUnsatisfiable: ScheduleAnyway}
  priorityClassName: ""
  podSecurityContext:
    runAsNonRoot: true
    runAsUser: 65532
    runAsGroup: 65532
    fsGroup: 65532
    seccompProfile: {type: RuntimeDefault}
  securityContext:
    allowPrivilegeEscalation: false
    readOnlyRootFilesystem: true
    capabilities: {drop: [ALL]}

scheduler: {}

scanner:
  resources:
    requests: {memory: 1Gi}
    limits: {memory: 2Gi}

telemetry: {}

# What every pool of executors has.
executor:
  # Tasks at once. They share half of the memory limit.
  slots: 4
  resources:
    requests: {cpu: "4", memory: 4Gi}
    limits: {memory: 4Gi}
  # Where sorts spill: the node's disk, or with a storage class a volume that lasts as long as the pod.
  scratch:
    size: 20Gi
    storageClassName: ""
  # KEDA adds an executor for every `slots` tasks that wait or run. It needs keda.prometheusAddress.
  autoscaling:
    enabled: false
    minReplicas: 1
    maxReplicas: 10
    # How long the backlog must stay low before executors go. They hand their tasks back.
    cooldownSeconds: 300

# A Deployment for each value of the policy key run.pool. Each may set any key of executor.
pools:
  default: {}

keda:
  # A Prometheus that scrapes the ServiceMonitor.
  prometheusAddress: ""
  # For one that needs credentials: KEDA's authenticationRef, and more metadata for the trigger, such as authModes.
  authenticationRef: {}
  metadata: {}

monitoring:
  # These two need the Prometheus operator. Give them the labels that your Prometheus selects.
  serviceMonitor:
    enabled: false
    interval: 30s
    labels: {}
  prometheusRule:
    enabled: false
    labels: {}
  # A ConfigMap for Grafana's sidecar.
  dashboard:
    enabled: false
    labels: {grafana_dashboard: "1"}
