# A cluster on this machine. It needs no account, Docker or root.
# The control plane is real. The nodes are simulated: pods are scheduled and turn Ready, but no container runs.
apiVersion: davit.dev/v1alpha1
kind: Cluster
metadata:
  name: dev
spec:
  provider: local
  nodePools:
    - name: general
      size: general-large
      count: 2
    - name: batch
      size: compute-2xlarge
      count: 1
      labels: {workload: batch}
      taints: [{key: batch, value: "true", effect: NoSchedule}]
