# Clusters that lean on things which no simulator has: networks, keys, accounts and a pool's block.
apiVersion: davit.dev/v1alpha1
kind: Cluster
metadata: {name: on-eks}
spec:
  provider: eks
  region: eu-central-1
  providerConfig: aws
  deletionProtection: true
  network: {existing: {id: vpc-0a, subnets: [subnet-0a, subnet-0b]}}
  eks: {kmsKey: "arn:aws:kms:eu-central-1:111122223333:key/k"}
  autoscaler: {install: false}
  nodePools:
    - {name: zonal, zones: [eu-central-1a], image: {id: ami-0a}, eks: {securityGroups: [sg-0a]}}
    - {name: rocket, image: {family: Bottlerocket}, eks: {nodeRole: "arn:aws:iam::111122223333:role/nodes", subnets: [subnet-0c]}}
---
apiVersion: davit.dev/v1alpha1
kind: ProviderConfig
metadata: {name: aws}
spec: {account: "111122223333", assumeRole: "arn:aws:iam::111122223333:role/deploy", externalID: davit, credentials: {env: KEYS}}
---
apiVersion: davit.dev/v1alpha1
kind: Cluster
metadata: {name: on-aks}
spec:
  provider: aks
  region: westeurope
  providerConfig: azure
  api: {endpoint: private}
  network: {pool: corp}
  aks:
    resourceGroup: platform
    logWorkspace: /subscriptions/11111111-2222-3333-4444-555555555555/resourceGroups/logs/providers/Microsoft.OperationalInsights/workspaces/main
  monitoring: {}
  nodePools: [{name: system, autoscale: {min: 1, max: 3}, zones: ["1"]}]
---
apiVersion: davit.dev/v1alpha1
kind: ProviderConfig
metadata: {name: azure}
spec: {subscription: 11111111-2222-3333-4444-555555555555, credentials: {file: principal.json}}
---
apiVersion: davit.dev/v1alpha1
kind: NetworkPool
metadata: {name: corp}
spec: {cidr: 10.0.0.0/9, prefixLength: 16, home: {provider: aks, region: westeurope}}
---
apiVersion: davit.dev/v1alpha1
kind: Cluster
metadata: {name: on-gke}
spec:
  provider: gke
  region: europe-west1
  api: {endpoint: private}
  network: {existing: {id: shared, subnets: [west]}}
  access: {grants: [{principal: "user:ada@example.com", role: view}]}
  gke: {zone: europe-west1-b, podRange: pods, releaseChannel: stable}
  nodePools: [{name: general, count: 2}]
