# An image built from the project's Dockerfile.
image: davit:local
imagePullSecrets: []

# Pods for each shard. One leads and the others stand by.
replicas: 2

# Outside formats to serve as live APIs, such as platform-ref-aws.
serve: []

# Each name adds a Deployment for the objects labelled davit.dev/shard=NAME. One more serves the objects with no such label.
shards: []

# Flags of `davit operator`, such as --identity-namespaces=platform.
args: []

# Variables of the operator's container, such as AWS_REGION or DAVIT_CHART_MIRROR.
env: []

# For the operator's own cloud identity, such as eks.amazonaws.com/role-arn.
serviceAccountAnnotations: {}

resources:
  requests: {cpu: 100m, memory: 192Mi}
  limits: {memory: 1Gi}

nodeSelector: {}
tolerations: []
