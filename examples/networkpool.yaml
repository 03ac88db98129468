# Two clusters in two regions that draw their networks from one range, so they never overlap.
apiVersion: davit.dev/v1alpha1
kind: NetworkPool
metadata:
  name: corp
spec:
  cidr: 10.64.0.0/10
  prefixLength: 16 # 64 blocks
  home: {provider: eks, region: eu-central-1} # where the claims are kept
---
apiVersion: davit.dev/v1alpha1
kind: Cluster
metadata:
  name: europe
spec:
  provider: eks
  region: eu-central-1
  network: {pool: corp}
  nodePools: [{name: general, count: 3}]
---
apiVersion: davit.dev/v1alpha1
kind: Cluster
metadata:
  name: america
spec:
  provider: eks
  region: us-west-2
  network: {pool: corp}
  nodePools: [{name: general, count: 3}]
