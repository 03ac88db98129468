---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  name: awsmachinedeployments.infrastructure.giantswarm.io
spec:
  group: infrastructure.giantswarm.io
  names:
    kind: AWSMachineDeployment
    listKind: AWSMachineDeploymentList
    plural: awsmachinedeployments
    singular: awsmachinedeployment
  scope: Namespaced
  versions:
  - name: v1alpha3
    schema:
      openAPIV3Schema:
        description: AWSMachineDeployment is a node pool.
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
            description: PoolSpec describes a node pool.
            properties:
              nodePool:
                description: What does not depend on the cloud.
                properties:
                  description:
                    description: What the pool is for. It becomes a tag.
                    type: string
                  machine:
                    description: The nodes' disk, which is as large as both volumes
                      together.
                    properties:
                      dockerVolumeSizeGB:
                        description: The room for images and containers.
                        format: int32
                        type: integer
                      kubeletVolumeSizeGB:
                        description: The room for the kubelet's files.
                        format: int32
                        type: integer
                    type: object
                  scaling:
                    description: The bounds of the pool's size.
                    properties:
                      max:
                        description: The most nodes.
                        format: int32
                        type: integer
                      min:
                        description: The fewest nodes.
                        format: int32
                        type: integer
                    type: object
                type: object
              provider:
                description: What is particular to AWS.
                properties:
                  availabilityZones:
                    description: The nodes' zones.
                    items:
                      type: string
                    type: array
                  instanceDistribution:
                    description: The mix of on-demand and spot machines.
                    properties:
                      onDemandBaseCapacity:
                        description: How many machines are on demand before any is
                          spot.
                        format: int32
                        type: integer
                      onDemandPercentageAboveBaseCapacity:
                        description: The percentage of on-demand machines above that
                          base.
                        format: int32
                        type: integer
                    type: object
                  worker:
                    description: The machines' type.
                    properties:
                      instanceType:
                        description: The instance type.
                        type: string
                      useAlikeInstanceTypes:
                        description: Whether types with the same CPUs and memory will
                          do as well.
                        type: boolean
                    type: object
                type: object
            required:
            - nodePool
            - provider
            type: object
          status:
            type: object
            x-kubernetes-preserve-unknown-fields: true
        required:
        - spec
        type: object
    served: true
    storage: true
