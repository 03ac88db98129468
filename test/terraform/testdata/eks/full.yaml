apiVersion: davit.dev/v1alpha1
kind: Cluster
metadata: {name: full}
spec:
  provider: eks
  region: eu-central-1
  version: "1.33"
  tags: {team: payments, "cost centre": "a/b=c"}
  network: {cidr: 10.20.0.0/16, podCIDR: 100.64.0.0/16}
  api: {allowedCIDRs: [203.0.113.0/24]}
  preInstallScript: 'echo "${HOME} %{x}"'
  autoscaler: {install: false}
  access:
    grants:
      - {principal: "arn:aws:iam::123456789012:role/developers", role: edit, namespaces: [apps], groups: [developers]}
    oidc: {issuerURL: "https://login.example.com", clientID: kubernetes, groupsClaim: groups}
  eks:
    logs: [audit, api]
    addons: [{name: coredns, settings: {replicaCount: 3}}]
    serviceAccounts:
      - {namespace: apps, name: reader, policies: ["arn:aws:iam::aws:policy/AmazonS3ReadOnlyAccess"]}
      - namespace: apps
        name: writer
        method: irsa
        policy:
          Version: "2012-10-17"
          Statement: [{Effect: Allow, Action: "s3:PutObject", Resource: "arn:aws:s3:::bucket/${aws:userid}/*"}]
  nodePools:
    - {name: a-b, count: 2, maxPods: 30, diskGB: 80}
    - name: a_b
      size: compute-xlarge
      autoscale: {min: 0, max: 5}
      spot: true
      labels: {workload: batch, 1st: "yes"}
      taints: [{key: batch, value: "true", effect: NoSchedule}]
      tags: {team: data}
