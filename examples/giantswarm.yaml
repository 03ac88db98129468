# Giant Swarm's format. The ProviderConfig stands for the installation.
apiVersion: davit.dev/v1alpha1
kind: ProviderConfig
metadata: {name: default}
spec:
  giantswarm: {region: eu-central-1, domain: example.com, version: "1.34", cidr: 10.1.0.0/16}
---
apiVersion: v1
kind: Secret
metadata: {name: credential-default, namespace: giantswarm}
stringData: {aws.awsoperator.arn: "arn:aws:iam::111122223333:role/davit"}
---
apiVersion: infrastructure.giantswarm.io/v1alpha3
kind: AWSCluster
metadata: {name: shop1, labels: {giantswarm.io/cluster: shop1}}
spec:
  cluster: {description: The web shop, dns: {domain: ""}}
  provider:
    region: ""
    credentialSecret: {name: credential-default, namespace: giantswarm}
---
apiVersion: infrastructure.giantswarm.io/v1alpha3
kind: AWSMachineDeployment
metadata: {name: web01, labels: {giantswarm.io/cluster: shop1}}
spec:
  nodePool:
    description: Web servers
    machine: {dockerVolumeSizeGB: 50, kubeletVolumeSizeGB: 50}
    scaling: {min: 2, max: 10}
  provider:
    worker: {instanceType: m6i.xlarge, useAlikeInstanceTypes: true}
