{{- include "workload" (dict "name" .Release.Name "image" (print .Values.image.repository ":" .Values.image.tag) "args" .Values.args) }}
