env: {}
eniConfig: {create: false, subnets: {}}
