package ec2

import "fmt"

const starter = `# A self-managed cluster on Amazon EC2, with a VPC of its own and private machines.
# Preview it with "davit plan -f FILE". It costs money from "davit apply" until "davit destroy".
apiVersion: davit.dev/v1alpha1
kind: Cluster
metadata:
  name: %q
spec:
  # Name, provider, region and owner are the cluster's identity. Changing one makes a second cluster.
  provider: ec2
  region: eu-central-1
  owner: %q
  version: "1.34" # a floor: raise it by one minor to upgrade
  network:
    cidr: 10.20.0.0/16 # fixed for life, so choose one that your other networks do not use
  controlPlane:
    count: 3 # or 1, which does not survive the loss of its machine
  # api:
  #   allowedCIDRs: [203.0.113.0/24] # who may reach the Kubernetes API; by default anyone may try to sign in
  # dns:
  #   domain: example.com # publishes api.NAME.example.com
  nodePools:
    - name: general
      size: general-large # 2 CPUs and 8 GiB; or instanceTypes: [m7i.large]
      count: 3 # over all zones; or autoscale: {min: 1, max: 10}
`

func (ec2Provider) Starter(name, owner string) string { return fmt.Sprintf(starter, name, owner) }
