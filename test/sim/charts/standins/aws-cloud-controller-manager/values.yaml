image: {repository: registry.k8s.io/provider-aws/cloud-controller-manager, tag: v1.35.0}
