# A self-managed cluster on EC2: three control-plane machines, a fixed pool, and a mostly spot pool that scales from zero.
apiVersion: davit.dev/v1alpha1
kind: Cluster
metadata: {name: shop}
spec:
  provider: ec2
  region: eu-central-1
  version: "1.34"
  description: The web shop
  network: {cidr: 10.20.0.0/16, podCIDR: 100.64.0.0/16}
  api: {allowedCIDRs: [203.0.113.0/24]}
  dns: {domain: k8s.example.com}
  controlPlane: {count: 3, size: general-xlarge}
  nodePools:
    - {name: general, size: general-large, count: 3}
    - name: batch
      instanceTypes: [c6i.2xlarge]
      autoscale: {min: 0, max: 20}
      ec2: {onDemandBase: 1, onDemandPercent: 20, alikeInstanceTypes: true}
