controller: {replicaCount: 1}
