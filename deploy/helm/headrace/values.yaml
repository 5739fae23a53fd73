# docs/operate/deploy.md explains the choices; docs/reference/settings.md lists what `env` takes.

image:
  # Built from deploy/Dockerfile, and pushed to a registry of yours.
  repository: headrace
  # Default: the chart's appVersion.
  tag: ""
  # For executors with `spark: true`. Default: the tag, followed by -spark.
  sparkTag: ""
  pullPolicy: IfNotPresent
  pullSecrets: []

# A Secret with `key` and `bootstrap-token`, and `second-key` while the key is rotated.
# Without one, the chart makes a Secret and keeps it through upgrades.
existingSecret: ""

# Where browsers reach Headrace. Default: the Ingress's address.
publicUrl: ""

# Variables for every service, executors included. A value is text, or a `valueFrom` such as
# {secretKeyRef: {name: N, key: K}}. Each service has an `env` of its own too.
env: {}

postgres:
  # A Secret that holds the postgresql:// URL of your server, under `urlKey`.
  existingSecret: ""
  urlKey: url
  # Require TLS to your server, and verify its certificate and name.
  tls: true
  # A Secret with `ca.crt`, if a private authority signed the certificate.
  caSecret: ""
  # One plain server, with no TLS, replica or backup.
  trial:
    enabled: false
    image: postgres:15
    size: 10Gi
    storageClass: ""
    resources:
      requests: {cpu: 250m, memory: 512Mi}

rabbitmq:
  # A Secret with the URLs that `headrace broker-users` makes: `services`, and `pool.NAME` for each pool.
  existingSecret: ""
  # A Secret with `ca.crt`, if a private authority signed the certificate. The URLs must be amqps://.
  caSecret: ""
  # One plain server, with no TLS or replica.
  trial:
    enabled: false
    image: rabbitmq:4.2
    size: 2Gi
    storageClass: ""
    resources:
      requests: {cpu: 250m, memory: 512Mi}
    # Workspaces that get a user for publishing their events, and one for reading their outcomes.
    producers: [default]
    consumers: []

# Where uploads are kept: in a bucket if `s3` is set, else on a volume.
files:
  # s3://BUCKET/PREFIX
  s3: ""
  # A Secret of AWS_* variables for it. Not needed where api.serviceAccountName has the rights.
  s3Secret: ""
  existingClaim: ""
  # With ReadWriteOnce, all replicas of the api run on one node.
  accessMode: ReadWriteOnce
  size: 10Gi
  storageClass: ""

oidc:
  issuer: ""
  clientId: ""
  # A Secret with `client-secret`, unless it is a public client.
  existingSecret: ""
  # Groups and their roles, such as {platform: administrator, data-eng: {sales: editor}}.
  roles: {}

# These three, and executors, also take env, podAnnotations, podLabels, serviceAccountName,
# priorityClassName, nodeSelector, tolerations, affinity, volumes and volumeMounts.
api:
  replicas: 2
  resources:
    requests: {cpu: 100m, memory: 256Mi}
    limits: {memory: 1Gi}
scheduler:
  replicas: 2
  resources:
    requests: {cpu: 50m, memory: 128Mi}
    limits: {memory: 512Mi}
supervisor:
  replicas: 2
  resources:
    requests: {cpu: 100m, memory: 256Mi}
    limits: {memory: 1Gi}

# A Deployment for each, with any of the keys of executorDefaults. `default: null` removes this one.
executors:
  default: {}

executorDefaults:
  pool: default
  # Job types. None means all.
  types: []
  slots: 8
  replicas: 1
  # Use the image with Spark and Java.
  spark: false
  # How long running jobs may go on once their pod is told to stop: a job's default timeout.
  # A pod with nothing to do stops at once.
  drainSeconds: 21600
  resources:
    requests: {cpu: 500m, memory: 1Gi}
    limits: {memory: 4Gi}
  # With KEDA, in place of `replicas`.
  autoscaling:
    enabled: false
    minReplicas: 0
    maxReplicas: 10
  # NetworkPolicy peers that may connect to these pods and to the api: those of a Spark cluster.
  ingressFrom: []
  # NetworkPolicy egress rules. If there are any, jobs reach only these, DNS and Headrace.
  egress: []

# Namespaces in which jobs may run as pods: script jobs with an `image`, and Spark's drivers. They
# must exist. Each gets a service account that may make pods there, and a Secret with its token, for
# a Cluster definition.
jobNamespaces: []

keda:
  # The Prometheus that scrapes the supervisors.
  prometheusUrl: ""
  # The label matchers of this release's series. Default: those that the ServiceMonitor gives.
  selector: ""
  # The name of a TriggerAuthentication with a `bearerToken`, if Prometheus needs one.
  authentication: ""

ingress:
  enabled: false
  host: ""
  className: ""
  annotations: {}
  # Default: the controller's own certificate.
  tlsSecret: ""

networkPolicy:
  enabled: true
  # NetworkPolicy peers. For the api, none means anyone; for the others, no one.
  apiFrom: []
  metricsFrom: [{namespaceSelector: {}}]
  # Producers and consumers of events, at the trial RabbitMQ.
  rabbitmqFrom: [{namespaceSelector: {}}]

monitoring:
  serviceMonitor: false
  prometheusRule: false
  # A ConfigMap for Grafana's sidecar.
  dashboard: false
  # For the ServiceMonitor and the PrometheusRule, such as those by which Prometheus selects them.
  labels: {}
