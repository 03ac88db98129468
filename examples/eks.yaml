# A production cluster on Amazon EKS. It costs money from "davit apply" until "davit destroy".
# Replace the account in the grants and the allowed range with your own. docs/eks.md explains each part.
apiVersion: davit.dev/v1alpha1
kind: Cluster
metadata:
  name: prod
spec:
  provider: eks
  region: eu-central-1
  owner: platform-team
  version: "1.33"
  deletionProtection: true
  tags: {team: payments}
  network:
    cidr: 10.20.0.0/16
  api:
    allowedCIDRs: [203.0.113.0/24]
  nodePools:
    - name: general
      size: general-large
      count: 3
    - name: batch
      instanceTypes: [c7g.2xlarge, m7g.2xlarge] # the ARM image follows from the types
      spot: true
      autoscale: {min: 0, max: 20}
      labels: {workload: batch}
      taints: [{key: batch, value: "true", effect: NoSchedule}]
  access:
    grants:
      - {principal: "arn:aws:iam::111122223333:role/platform", role: admin}
      - {principal: "arn:aws:iam::111122223333:role/ci-plan", role: plan}
      - {principal: "arn:aws:iam::111122223333:role/payments", role: edit, namespaces: [payments]}
  eks:
    natGateways: perZone
    logs: [api, audit, authenticator]
    addons:
      - {name: coredns, settings: {replicaCount: 3}}
    serviceAccounts:
      - namespace: payments
        name: reports
        policies: ["arn:aws:iam::aws:policy/AmazonS3ReadOnlyAccess"]
