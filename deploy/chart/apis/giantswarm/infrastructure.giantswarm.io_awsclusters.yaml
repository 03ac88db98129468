---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  name: awsclusters.infrastructure.giantswarm.io
spec:
  group: infrastructure.giantswarm.io
  names:
    categories:
    - aws
    - giantswarm
    kind: AWSCluster
    listKind: AWSClusterList
    plural: awsclusters
    singular: awscluster
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.cluster.conditions[0].condition
      name: Condition
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].status
      name: Ready
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].reason
      name: Reason
      type: string
    - jsonPath: .spec.cluster.description
      name: Description
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha3
    schema:
      openAPIV3Schema:
        description: AWSCluster is a self-managed cluster on EC2. Alone it is a control
          plane with no workers.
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
            description: ClusterSpec is the wanted cluster. An empty string takes
              the default.
            properties:
              cluster:
                description: What does not depend on the cloud.
                properties:
                  description:
                    description: What the cluster is for.
                    type: string
                  dns:
                    description: The cluster's names.
                    properties:
                      domain:
                        description: The cluster gets the zone ID.k8s.DOMAIN.
                        type: string
                    required:
                    - domain
                    type: object
                  kubeProxy:
                    description: Settings of kube-proxy.
                    properties:
                      conntrackMaxPerCore:
                        description: Connections tracked for each CPU core; 0 is kube-proxy's
                          default.
                        format: int32
                        type: integer
                    type: object
                  oidc:
                    description: An OpenID Connect provider for users.
                    properties:
                      claims:
                        description: The claims that name a user.
                        properties:
                          groups:
                            description: The claim that holds the groups.
                            type: string
                          username:
                            description: The claim that holds the user name.
                            type: string
                        type: object
                      clientID:
                        description: The audience that tokens must have.
                        type: string
                      issuerURL:
                        description: The provider's https URL.
                        type: string
                    type: object
                required:
                - description
                - dns
                type: object
              provider:
                description: What is particular to AWS.
                properties:
                  credentialSecret:
                    description: The Secret whose key aws.awsoperator.arn holds the
                      role to assume.
                    properties:
                      name:
                        description: The Secret's name.
                        type: string
                      namespace:
                        description: The Secret's namespace.
                        type: string
                    required:
                    - name
                    - namespace
                    type: object
                  master:
                    description: A single control-plane machine, for a cluster with
                      no AWSControlPlane.
                    properties:
                      availabilityZone:
                        description: Its zone.
                        type: string
                      instanceType:
                        description: Its instance type.
                        type: string
                    type: object
                  nodes:
                    description: The nodes' addresses.
                    properties:
                      networkPool:
                        description: The name of a NetworkPool in the cluster's namespace.
                        type: string
                    type: object
                  pods:
                    description: The pods' addresses.
                    properties:
                      cidrBlock:
                        description: The IPv4 range of pods.
                        type: string
                      externalSNAT:
                        description: Whether pods keep their own address when they
                          talk beyond the VPC.
                        type: boolean
                    type: object
                  region:
                    description: The AWS region.
                    maxLength: 63
                    type: string
                    x-kubernetes-validations:
                    - message: cannot change; make a new object
                      rule: oldSelf == '' || self == oldSelf
                required:
                - region
                type: object
            required:
            - cluster
            - provider
            type: object
          status:
            description: ClusterStatus is what the operator reports.
            properties:
              cluster:
                description: The cluster's id and histories.
                properties:
                  conditions:
                    description: The states that the cluster went through.
                    items:
                      description: Condition is a state that a cluster entered.
                      properties:
                        condition:
                          description: One of Creating, Created, Updating, Updated
                            and Deleting.
                          type: string
                        lastTransitionTime:
                          description: When the cluster entered it.
                          format: date-time
                          type: string
                      type: object
                    type: array
                  id:
                    description: The cluster's id.
                    type: string
                  versions:
                    description: The versions of Davit that changed the cluster.
                    items:
                      description: Version is a version of Davit that changed a cluster.
                      properties:
                        lastTransitionTime:
                          description: When it first did.
                          format: date-time
                          type: string
                        version:
                          description: The version.
                          type: string
                      type: object
                    type: array
                type: object
              conditions:
                description: Ready, Reconciling and Stalled.
                items:
                  description: Condition contains details for one aspect of the current
                    state of this API Resource.
                  properties:
                    lastTransitionTime:
                      description: |-
                        lastTransitionTime is the last time the condition transitioned from one status to another.
                        This should be when the underlying condition changed.  If that is not known, then using the time when the API field changed is acceptable.
                      format: date-time
                      type: string
                    message:
                      description: |-
                        message is a human readable message indicating details about the transition.
                        This may be an empty string.
                      maxLength: 32768
                      type: string
                    observedGeneration:
                      description: |-
                        observedGeneration represents the .metadata.generation that the condition was set based upon.
                        For instance, if .metadata.generation is currently 12, but the .status.conditions[x].observedGeneration is 9, the condition is out of date
                        with respect to the current state of the instance.
                      format: int64
                      minimum: 0
                      type: integer
                    reason:
                      description: |-
                        reason contains a programmatic identifier indicating the reason for the condition's last transition.
                        Producers of specific condition types may define expected values and meanings for this field,
                        and whether the values are considered a guaranteed API.
                        The value should be a CamelCase string.
                        This field may not be empty.
                      maxLength: 1024
                      minLength: 1
                      pattern: ^[A-Za-z]([A-Za-z0-9_,:]*[A-Za-z0-9_])?$
                      type: string
                    status:
                      description: status of the condition, one of True, False, Unknown.
                      enum:
                      - "True"
                      - "False"
                      - Unknown
                      type: string
                    type:
                      description: type of condition in CamelCase or in foo.example.com/CamelCase.
                      maxLength: 316
                      pattern: ^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?(([A-Za-z0-9][-A-Za-z0-9_.]*)?[A-Za-z0-9])$
                      type: string
                  required:
                  - lastTransitionTime
                  - message
                  - reason
                  - status
                  - type
                  type: object
                type: array
                x-kubernetes-list-map-keys:
                - type
                x-kubernetes-list-type: map
              identity:
                description: The cluster that this object stands for, as PROVIDER/ACCOUNT/REGION/OWNER/NAME.
                type: string
              kubeconfigSecret:
                description: The Secret that holds a kubeconfig under the key "value".
                type: string
              observedGeneration:
                description: The generation that the status describes.
                format: int64
                type: integer
              plan:
                description: The plan that waits for approval, or the approved one
                  until it has run to its end.
                properties:
                  approved:
                    description: Whether the plan has been released.
                    type: boolean
                  changes:
                    description: What the plan does.
                    items:
                      description: Change is what a plan does to one resource.
                      properties:
                        action:
                          description: One of create, update, replace and delete.
                          type: string
                        destructive:
                          description: Whether a pool, a chart or a network is deleted
                            or replaced.
                          type: boolean
                        fields:
                          description: The fields that differ.
                          items:
                            description: FieldChange is one field that a plan changes.
                            properties:
                              from:
                                description: The live value, as JSON.
                                type: string
                              path:
                                description: The field's name.
                                type: string
                              to:
                                description: The wanted value, as JSON.
                                type: string
                            required:
                            - path
                            type: object
                          type: array
                        kind:
                          description: The resource's type.
                          type: string
                        name:
                          description: The resource's name.
                          type: string
                        twin:
                          description: Whether the resource is an unused duplicate,
                            left by a crash.
                          type: boolean
                      required:
                      - action
                      - kind
                      - name
                      type: object
                    type: array
                  destroy:
                    description: Whether the plan removes the cluster.
                    type: boolean
                  id:
                    description: The id that the annotation davit.dev/approve must
                      hold.
                    type: string
                  subject:
                    description: A digest of the cluster's identity and of the spec
                      that was planned.
                    type: string
                required:
                - changes
                - id
                - subject
                type: object
              provider:
                description: What AWS made.
                properties:
                  network:
                    description: The cluster's network.
                    properties:
                      cidr:
                        description: The block that the cluster took.
                        type: string
                      vpcID:
                        description: The id of its VPC.
                        type: string
                    type: object
                type: object
            type: object
        required:
        - spec
        type: object
    served: true
    storage: true
    subresources:
      status: {}
