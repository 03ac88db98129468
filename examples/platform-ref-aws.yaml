# A Cluster in the format of Upbound's platform-ref-aws, which every command reads as it is.
# It makes an EKS cluster with Flux, Prometheus, the load balancer controller and the EBS driver.
# `davit convert -f examples/platform-ref-aws.yaml` shows what it means in Davit's own terms.
apiVersion: aws.platformref.upbound.io/v1alpha1
kind: Cluster
metadata:
  name: shop
  namespace: payments # the cluster's owner
spec:
  parameters:
    id: shop
    region: eu-central-1
    version: "1.33"
    iam:
      principalArn: arn:aws:iam::111122223333:role/platform
    nodes:
      count: 3
      instanceType: m7i.large
    gitops:
      git:
        url: https://git.example.com/payments/fleet.git
        ref:
          name: refs/heads/main
        path: /clusters/shop
