package gke

import "fmt"

const starter = `# A cluster on Google Kubernetes Engine, with a network of its own and private nodes.
# Its project comes from GOOGLE_CLOUD_PROJECT, or from a ProviderConfig.
# Preview it with "davit plan -f FILE". It costs money from "davit apply" until "davit destroy".
apiVersion: davit.dev/v1alpha1
kind: Cluster
metadata:
  name: %q
spec:
  # Name, provider, region and owner are the cluster's identity. Changing one makes a second cluster.
  provider: gke
  region: europe-west3
  owner: %q
  version: "1.34" # a floor: raise it to upgrade
  network:
    cidr: 10.20.0.0/16 # fixed for life, so choose one that your other networks do not use
  # api:
  #   allowedCIDRs: [203.0.113.0/24] # who may reach the Kubernetes API; by default anyone may try to sign in
  nodePools:
    - name: general
      size: general-large # 2 CPUs and 8 GiB; or instanceTypes: [n4-standard-2]
      count: 3 # over all zones, the same number in each; or autoscale: {min: 1, max: 10}
  # access:
  #   grants: # the project's Kubernetes Engine admins are admins already
  #     - {principal: "user:ada@example.com", role: admin}
`

func (gkeProvider) Starter(name, owner string) string { return fmt.Sprintf(starter, name, owner) }
