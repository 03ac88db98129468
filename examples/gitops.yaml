# A cluster that arrives ready for work: controllers, monitoring, one chart, and Flux pointed at a repository.
apiVersion: davit.dev/v1alpha1
kind: Cluster
metadata:
  name: platform
spec:
  provider: eks
  region: eu-central-1
  version: "1.33"
  nodePools:
    - name: general
      size: general-large
      count: 3
    # A pool with autoscale brings the cluster autoscaler.
    - name: batch
      size: compute-2xlarge
      autoscale: {min: 0, max: 20}
      taints: [{key: batch, value: "true", effect: NoSchedule}]
  autoscaler:
    unneededTime: 5m
  eks:
    loadBalancerController: {}
    ebsDriver: true
  monitoring:
    values:
      prometheus: {prometheusSpec: {retention: 7d}}
  gitops:
    url: https://git.example.com/fleet.git
    ref: refs/heads/main
    path: /clusters/platform
    # For a private repository:
    # credentials: {password: {env: GIT_TOKEN}}
  charts:
    - name: podinfo
      namespace: apps
      chart: podinfo
      repo: https://stefanprodan.github.io/podinfo
      version: 6.7.0
      wait: true
      values: {replicaCount: 2}
