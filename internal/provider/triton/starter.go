package triton

import "fmt"

const starter = `# Kubernetes on Triton machines, installed with kubeadm. Davit signs in as the triton program does:
# with TRITON_URL, TRITON_ACCOUNT and TRITON_KEY_ID, or with TRITON_PROFILE.
# Preview it with "davit plan -f FILE". It costs money from "davit apply" until "davit destroy".
apiVersion: davit.dev/v1alpha1
kind: Cluster
metadata:
  name: %q
spec:
  # Name, provider, region and owner are the cluster's identity. Changing one makes a second cluster.
  provider: triton
  region: us-central-1 # the datacenter
  owner: %q
  version: "1.34" # a floor: raise it to upgrade
  controlPlane:
    count: 3 # or 1, which loses the cluster with its machine
  # api:
  #   allowedCIDRs: [203.0.113.0/24] # who may reach the Kubernetes API; by default anyone may try to sign in
  # triton:
  #   network: My-Fabric-Network # by default the account's
  #   image: ubuntu-24.04
  #   loadBalancer: {gateway: {}} # serve Services of type LoadBalancer on ports 80 and 443 of the workers
  nodePools:
    - name: general
      size: general-large # the smallest package with 2 CPUs and 8 GiB; or instanceTypes: [PACKAGE]
      count: 2
`

func (tritonProvider) Starter(name, owner string) string { return fmt.Sprintf(starter, name, owner) }
