# Three control-plane machines and two pools on Triton. docs/triton.md says how to sign in.
apiVersion: davit.dev/v1alpha1
kind: Cluster
metadata:
  name: prod
spec:
  provider: triton
  region: us-central-1
  version: "1.34"
  description: The shop and its nightly jobs
  tags: {team: shop}
  api:
    allowedCIDRs: [203.0.113.0/24]
  controlPlane: {count: 3}
  dns:
    forwarders: [192.0.2.53]
  preInstallScript: |
    #!/bin/sh
    timedatectl set-timezone UTC
  triton:
    network: My-Fabric-Network
    image: ubuntu-24.04
    loadBalancer:
      gateway: {ports: [80, 443]}
  nodePools:
    - name: edge
      count: 2
      triton: {publicNetwork: external}
    - name: batch
      size: general-xlarge
      count: 1
      labels: {workload: batch}
      taints: [{key: batch, value: "true", effect: NoSchedule}]
