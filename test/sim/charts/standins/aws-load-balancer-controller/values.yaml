replicaCount: 2
serviceAccount: {}
