prometheus: {prometheusSpec: {}}
