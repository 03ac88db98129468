package aks

import "fmt"

const starter = `# A cluster on Azure Kubernetes Service, with a resource group and a network of its own and private nodes.
# The subscription comes from AZURE_SUBSCRIPTION_ID, or from a ProviderConfig.
# Preview it with "davit plan -f FILE". It costs money from "davit apply" until "davit destroy".
apiVersion: davit.dev/v1alpha1
kind: Cluster
metadata:
  name: %q
spec:
  # Name, provider, region and owner are the cluster's identity. Changing one makes a second cluster.
  provider: aks
  region: westeurope
  owner: %q
  version: "1.34" # a floor: raise it to upgrade
  network:
    cidr: 10.20.0.0/16 # fixed for life, so choose one that your other networks do not use
  # api:
  #   allowedCIDRs: [203.0.113.0/24] # who may reach the Kubernetes API; by default anyone may try to sign in
  nodePools:
    - name: general # the first pool also runs the cluster's own pods
      size: general-large # 2 CPUs and 8 GiB; or instanceTypes: [Standard_D2s_v6]
      count: 3 # over all zones; or autoscale: {min: 1, max: 10}
  # aks:
  #   tier: standard # for an uptime guarantee; by default free
  # access:
  #   grants: # whoever creates the cluster is its first admin
  #     - {principal: 00000000-0000-0000-0000-000000000000, role: admin} # the object id of an Entra group or user
`

func (aksProvider) Starter(name, owner string) string { return fmt.Sprintf(starter, name, owner) }
