---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  name: clusters.aws.platformref.upbound.io
spec:
  group: aws.platformref.upbound.io
  names:
    kind: Cluster
    listKind: ClusterList
    plural: clusters
    singular: cluster
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.conditions[?(@.type=="Ready")].status
      name: Ready
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].reason
      name: Reason
      type: string
    - jsonPath: .spec.parameters.region
      name: Region
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: Cluster is an EKS cluster with Flux and Prometheus.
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
            description: ClusterSpec is the wanted cluster.
            properties:
              parameters:
                description: The cluster's settings.
                properties:
                  clusterName:
                    description: The cluster's name; by default its id.
                    maxLength: 100
                    type: string
                  gitops:
                    description: What Flux applies.
                    properties:
                      git:
                        description: The repository.
                        properties:
                          interval:
                            default: 5m0s
                            description: How often Flux fetches and applies.
                            pattern: ^([0-9]+(\.[0-9]+)?(ms|s|m|h))+$
                            type: string
                          path:
                            default: /
                            description: The folder to apply.
                            type: string
                          ref:
                            description: What to check out.
                            properties:
                              name:
                                description: The full ref; by default refs/heads/main.
                                type: string
                            type: object
                          timeout:
                            default: 60s
                            description: How long a Git operation may take.
                            pattern: ^([0-9]+(\.[0-9]+)?(ms|s|m))+$
                            type: string
                          url:
                            description: The repository's http, https or ssh URL.
                            pattern: ^(http|https|ssh)://.*$
                            type: string
                        required:
                        - ref
                        - url
                        type: object
                    required:
                    - git
                    type: object
                  iam:
                    description: Who administers the cluster.
                    properties:
                      principalArn:
                        description: The ARN of an IAM role or user.
                        type: string
                    type: object
                  id:
                    description: What other objects know the cluster by. It is a tag
                      on the cluster's resources.
                    maxLength: 256
                    minLength: 1
                    type: string
                  managementPolicies:
                    default:
                    - '*'
                    description: What Davit may do. An empty list pauses the cluster.
                    items:
                      description: Policy is one kind of action that Davit may take.
                      enum:
                      - '*'
                      - Observe
                      - Create
                      - Update
                      - Delete
                      - LateInitialize
                      type: string
                    type: array
                  nodes:
                    description: The cluster's one node pool.
                    properties:
                      count:
                        description: The number of nodes.
                        format: int32
                        maximum: 100
                        minimum: 1
                        type: integer
                      instanceType:
                        default: t3.small
                        description: The EC2 instance type. A change replaces the
                          pool.
                        type: string
                    required:
                    - count
                    type: object
                  operators:
                    default:
                      flux:
                        version: 2.10.6
                      fluxSync:
                        version: 1.7.2
                      prometheus:
                        version: 52.1.0
                    description: The versions of the charts.
                    properties:
                      flux:
                        description: The flux2 chart; by default 2.10.6.
                        properties:
                          version:
                            description: The chart's version, which is not that of
                              the program in it.
                            type: string
                        type: object
                      fluxSync:
                        description: The flux2-sync chart; by default 1.7.2.
                        properties:
                          version:
                            description: The chart's version, which is not that of
                              the program in it.
                            type: string
                        type: object
                      prometheus:
                        description: The kube-prometheus-stack chart; by default 52.1.0.
                        properties:
                          version:
                            description: The chart's version, which is not that of
                              the program in it.
                            type: string
                        type: object
                    type: object
                  providerConfigName:
                    default: default
                    description: The ProviderConfig to use. If there is none named
                      default, that name means the usual credentials.
                    type: string
                  region:
                    description: The AWS region.
                    maxLength: 63
                    type: string
                  version:
                    default: "1.32"
                    description: The lowest Kubernetes version wanted.
                    enum:
                    - "1.31"
                    - "1.32"
                    - "1.33"
                    type: string
                required:
                - gitops
                - id
                - nodes
                - region
                type: object
                x-kubernetes-validations:
                - message: the cluster's name, which is clusterName or else id, cannot
                    change; make a new object
                  rule: '(has(self.clusterName) ? self.clusterName : self.id) == (has(oldSelf.clusterName)
                    ? oldSelf.clusterName : oldSelf.id)'
                - message: region cannot change; make a new object
                  rule: self.region == oldSelf.region
            required:
            - parameters
            type: object
          status:
            description: ClusterStatus is what the operator reports.
            properties:
              clusterName:
                description: The cluster's name in EKS.
                type: string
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
              oidcProvider:
                description: The ARN of the cluster's IAM OIDC provider.
                type: string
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
              subnetIds:
                description: The ids of the public subnets and then the private ones.
                items:
                  type: string
                type: array
            type: object
        required:
        - spec
        type: object
    served: true
    storage: true
    subresources:
      status: {}
