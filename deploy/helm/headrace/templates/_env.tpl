{{/* What each service is told. Secrets come as variables: a job could read a mounted file. */}}

{{/* Takes (list $ workload). */}}
{{- define "headrace.env" -}}
{{- $root := first . }}{{ $workload := last . }}{{ $values := $root.Values -}}
{{- $env := include "headrace.ownEnv" . | fromYaml -}}
{{- range $given := list $values.env ($workload.env | default dict) -}}
  {{- range $name, $value := $given }}{{ $_ := set $env $name $value }}{{ end -}}
{{- end -}}
{{- range $name, $value := $env }}
- name: {{ $name }}
  {{- if kindIs "map" $value }}
  valueFrom: {{ toJson $value }}
  {{- else }}
  value: {{ ternary $value (toJson $value) (kindIs "string" $value) | quote }}
  {{- end }}
{{- end }}
{{- end }}

{{- define "headrace.ownEnv" -}}
{{- $root := first . }}{{ $workload := last . }}{{ $values := $root.Values -}}
{{- $name := include "headrace.name" $root }}{{ $service := $workload.service -}}
{{- $secret := $values.existingSecret | default $name -}}
{{- $publicUrl := include "headrace.publicUrl" $root -}}
HEADRACE_HOST: 0.0.0.0
HEADRACE_PORT: {{ ternary 8642 8643 (eq $service "api") }}

{{- if ne $service "executor" }}
{{- with $values.postgres }}
{{- if .trial.enabled }}
HEADRACE_DATABASE_URL: {secretKeyRef: {name: {{ $name }}-postgres, key: url}}
{{- else }}
HEADRACE_DATABASE_URL: {secretKeyRef: {name: {{ quote .existingSecret }}, key: {{ quote .urlKey }}}}
{{- if .tls }}
PGSSLMODE: verify-full
PGSSLROOTCERT: {{ if .caSecret }}/etc/headrace/postgres-ca/ca.crt{{ else }}/etc/ssl/certs/ca-certificates.crt{{ end }}
{{- end }}
{{- end }}
{{- end }}
{{- end }}

{{- if ne $service "api" }}
HEADRACE_BROKER_URL:
  secretKeyRef:
    name: {{ $values.rabbitmq.existingSecret | default (printf "%s-rabbitmq" $name) | quote }}
    key: {{ if $workload.executor }}pool.{{ $workload.pool }}{{ else }}services{{ end }}
{{- if $values.rabbitmq.caSecret }}
HEADRACE_BROKER_CA: /etc/headrace/rabbitmq-ca/ca.crt
{{- end }}
{{- end }}

{{- if has $service (list "api" "supervisor") }}
HEADRACE_KEY: {secretKeyRef: {name: {{ quote $secret }}, key: key}}
HEADRACE_SECOND_KEY: {secretKeyRef: {name: {{ quote $secret }}, key: second-key, optional: true}}
{{- end }}

{{- if eq $service "api" }}
HEADRACE_BOOTSTRAP_TOKEN: {secretKeyRef: {name: {{ quote $secret }}, key: bootstrap-token}}
HEADRACE_METRICS_PORT: 8643
HEADRACE_FILES: {{ $values.files.s3 | default "/var/lib/headrace/files" | quote }}
{{- with $publicUrl }}
HEADRACE_PUBLIC_URL: {{ quote . }}
{{- end }}
{{- with $values.oidc }}
{{- if .issuer }}
HEADRACE_OIDC_ISSUER: {{ quote .issuer }}
HEADRACE_OIDC_CLIENT_ID: {{ quote .clientId }}
{{- with .existingSecret }}
HEADRACE_OIDC_CLIENT_SECRET: {secretKeyRef: {name: {{ quote . }}, key: client-secret}}
{{- end }}
HEADRACE_OIDC_ROLES: {{ toJson .roles | quote }}
{{- end }}
{{- end }}

{{- else if eq $service "supervisor" }}
HEADRACE_URL: {{ $publicUrl | default (include "headrace.innerUrl" $root) | quote }}

{{- else if eq $service "executor" }}
HEADRACE_URL: {{ include "headrace.innerUrl" $root }}
HEADRACE_AGENT_IMAGE: {{ include "headrace.image" (list $root false) | quote }}
HEADRACE_DRAIN_GRACE: {{ int $workload.drainSeconds }}s
{{- end }}
{{- end }}
