# What a new EKS cluster holds beyond plain Kubernetes, as far as a provisioner meets it.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: "eks:admin-view"}
rules:
  - {apiGroups: ["*"], resources: ["*"], verbs: [get, list, watch]}
---
apiVersion: storage.k8s.io/v1
kind: StorageClass
metadata: {name: gp2}
provisioner: kubernetes.io/aws-ebs
parameters: {type: gp2, fsType: ext4}
reclaimPolicy: Delete
volumeBindingMode: WaitForFirstConsumer
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: eniconfigs.crd.k8s.amazonaws.com}
spec:
  group: crd.k8s.amazonaws.com
  scope: Cluster
  names: {kind: ENIConfig, plural: eniconfigs, singular: eniconfig}
  versions:
    - name: v1alpha1
      served: true
      storage: true
      schema:
        openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: kube-proxy-config
  namespace: kube-system
  labels: {k8s-app: kube-proxy, eks.amazonaws.com/component: kube-proxy}
data:
  config: |
    apiVersion: kubeproxy.config.k8s.io/v1alpha1
    bindAddress: 0.0.0.0
    clientConnection:
      kubeconfig: /var/lib/kube-proxy/kubeconfig
    clusterCIDR: ""
    conntrack:
      maxPerCore: 32768
      min: 131072
      tcpCloseWaitTimeout: 1h0m0s
      tcpEstablishedTimeout: 24h0m0s
    healthzBindAddress: 0.0.0.0:10256
    kind: KubeProxyConfiguration
    metricsBindAddress: 0.0.0.0:10249
    mode: "iptables"
---
apiVersion: v1
kind: ServiceAccount
metadata: {name: kube-proxy, namespace: kube-system}
---
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: kube-proxy
  namespace: kube-system
  labels: {k8s-app: kube-proxy, eks.amazonaws.com/component: kube-proxy}
spec:
  selector:
    matchLabels: {k8s-app: kube-proxy}
  updateStrategy:
    rollingUpdate: {maxUnavailable: 10%}
  template:
    metadata:
      labels: {k8s-app: kube-proxy}
    spec:
      serviceAccountName: kube-proxy
      hostNetwork: true
      priorityClassName: system-node-critical
      tolerations: [{operator: Exists}]
      containers:
        - name: kube-proxy
          image: simulated.invalid/eks/kube-proxy
          command: [kube-proxy, --config=/var/lib/kube-proxy-config/config]
          volumeMounts: [{name: config, mountPath: /var/lib/kube-proxy-config/}]
      volumes:
        - {name: config, configMap: {name: kube-proxy-config}}
---
apiVersion: v1
kind: ServiceAccount
metadata: {name: aws-node, namespace: kube-system}
---
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: aws-node
  namespace: kube-system
  labels: {k8s-app: aws-node}
spec:
  selector:
    matchLabels: {k8s-app: aws-node}
  updateStrategy:
    rollingUpdate: {maxUnavailable: 10%}
  template:
    metadata:
      labels: {k8s-app: aws-node}
    spec:
      serviceAccountName: aws-node
      hostNetwork: true
      priorityClassName: system-node-critical
      tolerations: [{operator: Exists}]
      containers:
        - name: aws-node
          image: simulated.invalid/amazon-k8s-cni
          env:
            - {name: AWS_VPC_K8S_CNI_CUSTOM_NETWORK_CFG, value: "false"}
            - {name: AWS_VPC_K8S_CNI_EXTERNALSNAT, value: "false"}
            - {name: ENABLE_PREFIX_DELEGATION, value: "false"}
            - {name: WARM_ENI_TARGET, value: "1"}
