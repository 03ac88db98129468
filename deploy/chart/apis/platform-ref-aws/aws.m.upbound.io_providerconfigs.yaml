---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  name: providerconfigs.aws.m.upbound.io
spec:
  group: aws.m.upbound.io
  names:
    kind: ProviderConfig
    listKind: ProviderConfigList
    plural: providerconfigs
    singular: providerconfig
  scope: Namespaced
  versions:
  - name: v1beta1
    schema:
      openAPIV3Schema:
        description: ProviderConfig is the way into an AWS account, as Crossplane's
          AWS provider writes it.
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
            description: Spec holds the credentials and a role to assume with them.
            properties:
              assumeRoleChain:
                description: The role to assume.
                items:
                  description: Role is an IAM role.
                  properties:
                    externalID:
                      description: The external id that the role's trust policy asks
                        for.
                      type: string
                    roleARN:
                      description: The role's ARN.
                      type: string
                  required:
                  - roleARN
                  type: object
                maxItems: 1
                type: array
              credentials:
                description: Where the credentials come from.
                properties:
                  secretRef:
                    description: An AWS credentials file with a [default] section.
                    properties:
                      key:
                        description: The key in the Secret.
                        type: string
                      name:
                        description: The Secret's name.
                        type: string
                      namespace:
                        description: The Secret's namespace; by default the ProviderConfig's.
                        type: string
                    required:
                    - key
                    - name
                    type: object
                  source:
                    description: Every source but Secret means the operator's own
                      identity.
                    enum:
                    - Secret
                    - IRSA
                    - PodIdentity
                    - None
                    type: string
                required:
                - source
                type: object
                x-kubernetes-validations:
                - message: 'secretRef goes with source: Secret, and with no other'
                  rule: (self.source == 'Secret') == has(self.secretRef)
            required:
            - credentials
            type: object
        required:
        - spec
        type: object
    served: true
    storage: true
