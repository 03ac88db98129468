apiVersion: v2
name: davit
description: The Davit operator, which keeps a fleet of Kubernetes clusters in order and previews each change
type: application
version: 0.1.0
