secret: {create: false, data: {}}
gitRepository:
  spec:
    interval: 5m
    ref: {branch: master}
kustomization:
  spec: {interval: 5m, prune: true}
