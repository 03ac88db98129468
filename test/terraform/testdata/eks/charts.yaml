apiVersion: davit.dev/v1alpha1
kind: Cluster
metadata: {name: charts}
spec:
  provider: eks
  region: eu-central-1
  nodePools:
    - {name: general, autoscale: {min: 1, max: 4}}
  kubeProxy: {conntrackMaxPerCore: 65536}
  eks: {natGateways: perZone, loadBalancerController: {}, ebsDriver: true}
  gitops:
    url: https://git.example.com/fleet.git
    credentials: {password: {env: CHART_PASSWORD}}
