{{- /* As templates, unlike in a crds folder, the CRDs are upgraded. Deleting one would delete every object, so they are kept. */}}
{{- range include "davit.crdFiles" . | fromJsonArray }}
{{- $crd := $.Files.Get . | fromYaml }}
{{- $_ := set $crd.metadata "annotations" (dict "helm.sh/resource-policy" "keep") }}
{{- /* Flux and Helm take an object with no status for a healthy one. This marks it as not yet seen. */}}
{{- with (first $crd.spec.versions).schema.openAPIV3Schema.properties.status }}
{{- $_ := set . "default" (dict "observedGeneration" -1) }}
{{- end }}
---
{{ toYaml $crd }}
{{- end }}
