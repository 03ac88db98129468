---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  name: networkpools.davit.dev
spec:
  group: davit.dev
  names:
    categories:
    - davit
    kind: NetworkPool
    listKind: NetworkPoolList
    plural: networkpools
    singular: networkpool
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.cidr
      name: CIDR
      type: string
    - jsonPath: .spec.prefixLength
      name: Prefix
      type: integer
    - jsonPath: .spec.home.region
      name: Home
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: NetworkPool is a range from which each cluster takes one block
          for life.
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
            description: NetworkPoolSpec holds the range and says where its claims
              are kept.
            properties:
              cidr:
                description: The IPv4 range to divide.
                pattern: ^([0-9]{1,3}\.){3}[0-9]{1,3}/([0-9]|[12][0-9]|3[0-2])$
                type: string
              home:
                description: Where the claims are kept.
                properties:
                  provider:
                    description: The provider whose cloud keeps the claims.
                    type: string
                  providerConfig:
                    description: The ProviderConfig of the account that keeps them;
                      by default the cluster's. Set it when clusters span accounts.
                    type: string
                  region:
                    description: The region that keeps them.
                    pattern: ^[a-z0-9]([a-z0-9-]*[a-z0-9])?$
                    type: string
                required:
                - provider
                - region
                type: object
              prefixLength:
                description: The prefix length of each block.
                format: int32
                maximum: 28
                minimum: 8
                type: integer
            required:
            - cidr
            - home
            - prefixLength
            type: object
        required:
        - spec
        type: object
    served: true
    storage: true
    subresources: {}
