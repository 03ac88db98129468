---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  name: networkpools.infrastructure.giantswarm.io
spec:
  group: infrastructure.giantswarm.io
  names:
    kind: NetworkPool
    listKind: NetworkPoolList
    plural: networkpools
    singular: networkpool
  scope: Namespaced
  versions:
  - name: v1alpha3
    schema:
      openAPIV3Schema:
        description: NetworkPool is a range from which clusters take their blocks.
        properties:
          apiVersion:
            description: |-
              APIVersion defines the versioned schema of this representation of an object.
              Servers should convert recognized schemas to the latest internal value, and
              may reject unrecognized values.
              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#resources
            type: string
          kind:
            description: |-
              Kind is a string value representing the REST resource this object represents.
              Servers may infer this from the endpoint the client submits requests to.
              Cannot be updated.
              In CamelCase.
              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#types-kinds
            type: string
          metadata:
            type: object
          spec:
            description: NetworkPoolSpec holds the range.
            properties:
              cidrBlock:
                description: The IPv4 range to divide.
                type: string
            required:
            - cidrBlock
            type: object
        required:
        - spec
        type: object
    served: true
    storage: true
