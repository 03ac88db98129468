{{- /* As templates, unlike in a crds folder, the CRDs are upgraded. Deleting one would delete every object, so they are kept. */}}
{{- range include "davit.crdFiles" . | fromJsonArray }}
{{- $crd := $.Files.Get . | fromYaml }}
{{- $_ := set $crd.metadata "annotations" (dict "helm.sh/resource-policy" "keep") }}
---
{{ toYaml $crd }}
{{- end }}
