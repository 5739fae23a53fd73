{{- /* What the schema cannot say: values that are wrong together. All are named at once. */}}
{{- $values := .Values }}
{{- $problems := dict }}

{{- if gt (len (include "headrace.name" .)) 30 }}
  {{- $_ := set $problems "the release's name" "is too long: 21 characters fit, or 30 if it contains headrace" }}
{{- end }}
{{- range $server := list "postgres" "rabbitmq" }}
  {{- with get $values $server }}
    {{- if not (or .existingSecret .trial.enabled) }}
      {{- $_ := set $problems $server (printf "name your server's Secret in %s.existingSecret, or set %s.trial.enabled=true" $server $server) }}
    {{- else if and .trial.enabled (or .existingSecret .caSecret) }}
      {{- $_ := set $problems $server "the trial server takes no existingSecret or caSecret" }}
    {{- end }}
  {{- end }}
{{- end }}
{{- if and $values.postgres.caSecret (not $values.postgres.tls) }}
  {{- $_ := set $problems "postgres.caSecret" "is of no use with postgres.tls=false" }}
{{- end }}
{{- if and $values.files.s3 $values.files.existingClaim }}
  {{- $_ := set $problems "files" "give s3 or existingClaim, not both" }}
{{- end }}
{{- if has .Release.Namespace $values.jobNamespaces }}
  {{- $_ := set $problems "jobNamespaces" "must not hold Headrace's own namespace: whoever can make pods there can read its key" }}
{{- end }}
{{- if and $values.ingress.enabled (not $values.ingress.host) }}
  {{- $_ := set $problems "ingress.host" "is needed with ingress.enabled" }}
{{- end }}
{{- if and $values.oidc.issuer (not (and $values.oidc.clientId (include "headrace.publicUrl" .))) }}
  {{- $_ := set $problems "oidc" "needs clientId, and publicUrl or an Ingress" }}
{{- end }}

{{- $workloads := include "headrace.workloads" . | fromJson }}
{{- range $workload := $workloads }}
  {{- if .executor }}
    {{- $place := printf "executors.%s" .executor }}
    {{- range list "KEY" "SECOND_KEY" "DATABASE_URL" "BOOTSTRAP_TOKEN" "OIDC_CLIENT_SECRET" "BROKER_URL" "DRAIN_GRACE" }}
      {{- $variable := printf "HEADRACE_%s" . }}
      {{- if or (hasKey $values.env $variable) (hasKey ($workload.env | default dict) $variable) }}
        {{- $_ := set $problems $variable "must not reach executors through env. Use the chart's own value for it" }}
      {{- end }}
    {{- end }}
    {{- with .autoscaling }}
      {{- if and .enabled (not (and $values.keda.prometheusUrl (or $values.keda.selector $values.monitoring.serviceMonitor))) }}
        {{- $_ := set $problems (printf "%s.autoscaling" $place) "needs keda.prometheusUrl, and monitoring.serviceMonitor or keda.selector" }}
      {{- else if gt (int .minReplicas) (int .maxReplicas) }}
        {{- $_ := set $problems (printf "%s.autoscaling" $place) "minReplicas is more than maxReplicas" }}
      {{- end }}
    {{- end }}
    {{- range $other := $workloads }}
      {{- if and $other.spark (not $workload.spark) (not $workload.types) (eq $other.pool $workload.pool) }}
        {{- $_ := set $problems (printf "%s.types" $place) (printf "must be listed, or it takes the Spark jobs of executors.%s without having Spark" $other.executor) }}
      {{- end }}
    {{- end }}
  {{- end }}
{{- end }}

{{- with $problems }}
  {{- $text := "" }}
  {{- range $place, $problem := . }}{{ $text = printf "%s\n%s: %s" $text $place $problem }}{{ end }}
  {{- fail $text }}
{{- end }}
