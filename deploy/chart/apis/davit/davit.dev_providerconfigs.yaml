---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  name: providerconfigs.davit.dev
spec:
  group: davit.dev
  names:
    categories:
    - davit
    kind: ProviderConfig
    listKind: ProviderConfigList
    plural: providerconfigs
    singular: providerconfig
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.account
      name: Account
      type: string
    - jsonPath: .spec.assumeRole
      name: Role
      type: string
    - jsonPath: .spec.credentials.name
      name: Secret
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: ProviderConfig says which account of a cloud to use, and as whom.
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
            description: ProviderConfigSpec holds an account and the way into it.
            properties:
              account:
                description: The AWS account. Credentials that lead to another one
                  are refused.
                pattern: ^[0-9]{12}$
                type: string
              assumeRole:
                description: The ARN of a role to assume.
                pattern: ^arn:.*:role/
                type: string
              assumeRoleFrom:
                description: A secret that holds the ARN of a role to assume, in place
                  of assumeRole.
                properties:
                  env:
                    description: An environment variable.
                    type: string
                  file:
                    description: A file, relative to the file that refers to it.
                    type: string
                  key:
                    description: The key in the Secret.
                    type: string
                  name:
                    description: The name of a Secret.
                    type: string
                  namespace:
                    description: The Secret's namespace; by default that of the object
                      that refers to it.
                    type: string
                type: object
                x-kubernetes-validations:
                - message: the operator reads only Secrets; give name and key, and
                    neither file nor env
                  rule: has(self.name) && has(self.key) && !has(self.file) && !has(self.env)
              credentials:
                description: |-
                  Access keys, in the form of an AWS credentials file with a [default] section. For Google Cloud, the JSON key of a service account.
                  For Azure, JSON with the tenantId, clientId and clientSecret of a service principal.
                properties:
                  env:
                    description: An environment variable.
                    type: string
                  file:
                    description: A file, relative to the file that refers to it.
                    type: string
                  key:
                    description: The key in the Secret.
                    type: string
                  name:
                    description: The name of a Secret.
                    type: string
                  namespace:
                    description: The Secret's namespace; by default that of the object
                      that refers to it.
                    type: string
                type: object
                x-kubernetes-validations:
                - message: the operator reads only Secrets; give name and key, and
                    neither file nor env
                  rule: has(self.name) && has(self.key) && !has(self.file) && !has(self.env)
              externalID:
                description: The external id that the role's trust policy asks for.
                type: string
              giantswarm:
                description: What the AWSClusters of Giant Swarm's format get when
                  they leave it out.
                properties:
                  cidr:
                    description: The range from which clusters that name no NetworkPool
                      take their blocks; by default 10.1.0.0/16.
                    type: string
                  domain:
                    description: The domain of clusters that name none.
                    type: string
                  podCIDR:
                    description: The pod range of clusters that name none; by default
                      10.2.0.0/16.
                    type: string
                  region:
                    description: The region of clusters that name none, and the one
                      that keeps the claims on address ranges.
                    type: string
                  version:
                    description: The lowest Kubernetes version of the clusters.
                    type: string
                type: object
              profile:
                description: A profile of the AWS configuration on this machine.
                type: string
              project:
                description: The id of the Google Cloud project; by default GOOGLE_CLOUD_PROJECT.
                pattern: ^([a-z][a-z0-9.-]*:)?[a-z][a-z0-9-]{4,28}[a-z0-9]$
                type: string
              subscription:
                description: The id of the Azure subscription; by default AZURE_SUBSCRIPTION_ID.
                pattern: ^[0-9a-fA-F]{8}(-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}$
                type: string
              triton:
                description: The connection to Triton, whose private SSH key is credentials.
                properties:
                  account:
                    description: The account's login; by default TRITON_ACCOUNT.
                    type: string
                  url:
                    description: The URL of CloudAPI; by default TRITON_URL.
                    type: string
                  user:
                    description: A sub-user's login; by default TRITON_USER, unless
                      account is set.
                    type: string
                type: object
            type: object
            x-kubernetes-validations:
            - fieldPath: .profile
              message: the operator reads no profile; name a Secret in credentials
              rule: '!has(self.profile)'
            - fieldPath: .externalID
              message: has no effect without a role; add assumeRole, or remove it
              rule: '!has(self.externalID) || has(self.assumeRole) || has(self.assumeRoleFrom)'
        type: object
    served: true
    storage: true
    subresources: {}
