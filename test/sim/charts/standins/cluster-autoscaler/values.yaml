autoDiscovery: {}
extraArgs: {}
image: {repository: example.com/cluster-autoscaler, tag: latest}
rbac: {serviceAccount: {}}
