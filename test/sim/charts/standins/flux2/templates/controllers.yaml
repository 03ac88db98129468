{{- range $kind := list "helm" "imageAutomation" "imageReflection" "kustomize" "notification" "source" }}
{{- if (get $.Values (print $kind "Controller")).create }}
{{- include "workload" (dict "name" (print (kebabcase $kind) "-controller")) }}
{{- end }}
{{- end }}
