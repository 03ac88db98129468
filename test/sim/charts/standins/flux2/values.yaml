installCRDs: true
helmController: {create: true}
imageAutomationController: {create: true}
imageReflectionController: {create: true}
kustomizeController: {create: true}
notificationController: {create: true}
sourceController: {create: true}
