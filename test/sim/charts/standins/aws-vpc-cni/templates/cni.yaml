{{- $args := list }}
{{- range $name, $value := .Values.env }}{{ $args = append $args (print $name "=" $value) }}{{ end }}
{{- range $zone, $subnet := .Values.eniConfig.subnets }}{{ $args = append $args (print $zone "=" $subnet.id) }}{{ end }}
{{- include "workload" (dict "name" "aws-node" "args" $args) }}
