{{- /* A rule with no peers would admit everyone, so such rules are left out. */}}
{{- if .Values.networkPolicy.enabled }}
{{- $peers := .Values.networkPolicy }}
{{- range $name, $workload := include "headrace.workloads" . | fromJson }}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: {{ $name }}
  labels: {{- include "headrace.labels" $ | nindent 4 }}
spec:
  podSelector:
    matchLabels: {{- include "headrace.selector" (list $ $workload) | nindent 6 }}
  policyTypes: [Ingress{{ if .egress }}, Egress{{ end }}]
  {{- if or $peers.metricsFrom (eq .service "api") .executor }}
  ingress:
  {{- end }}
  {{- with $peers.metricsFrom }}
  - ports: [{port: 8643}]
    from: {{ toJson . }}
  {{- end }}
  {{- if eq .service "api" }}
  - ports: [{port: 8642}]
    {{- with $peers.apiFrom }}
    from:
    {{- toYaml . | nindent 4 }}
    - podSelector:
        matchLabels: {{- include "headrace.services" $ | nindent 10 }}
    {{- range $.Values.jobNamespaces }}
    - namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: {{ quote . }}}}
    {{- end }}
    {{- /* Spark fetches a job's files. */}}
    {{- range include "headrace.workloads" $ | fromJson }}
    {{- with .ingressFrom }}{{ toYaml . | nindent 4 }}{{ end }}
    {{- end }}
    {{- end }}
  {{- end }}
  {{- if .executor }}
  # Spark's drivers and containers listen on ports of their own choice.
  - from:
    {{- include "headrace.poolPeer" (list $ .pool) | nindent 4 }}
    {{- with .ingressFrom }}{{ toYaml . | nindent 4 }}{{ end }}
  {{- end }}
  {{- if .egress }}
  egress:
  - ports: [{port: 53, protocol: UDP}, {port: 53, protocol: TCP}]
  - to:
    {{- include "headrace.poolPeer" (list $ .pool) | nindent 4 }}
    {{- with .ingressFrom }}{{ toYaml . | nindent 4 }}{{ end }}
    - podSelector:
        matchLabels: {{- include "headrace.selector" (list $ (dict "service" "api")) | nindent 10 }}
    - podSelector:
        matchLabels: {{- include "headrace.server" (list $ "rabbitmq") | nindent 10 }}
  {{- toYaml .egress | nindent 2 }}
  {{- end }}
{{- end }}

{{- range $server, $port := dict "postgres" 5432 "rabbitmq" 5672 }}
{{- if (get $.Values $server).trial.enabled }}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: {{ include "headrace.name" $ }}-{{ $server }}
  labels: {{- include "headrace.labels" $ | nindent 4 }}
spec:
  podSelector:
    matchLabels: {{- include "headrace.server" (list $ $server) | nindent 6 }}
  policyTypes: [Ingress]
  ingress:
  - ports: [{port: {{ $port }}}]
    from:
    - podSelector:
        matchLabels: {{- include "headrace.services" $ | nindent 10 }}
        matchExpressions:
        - key: app.kubernetes.io/component
          operator: In
          values: [scheduler, supervisor, {{ ternary "api" "executor" (eq $server "postgres") }}]
    {{- if and (eq $server "rabbitmq") $peers.rabbitmqFrom }}
    {{- toYaml $peers.rabbitmqFrom | nindent 4 }}
    {{- end }}
{{- end }}
{{- end }}
{{- end }}

{{- /* Takes (list $ pool). */}}
{{- define "headrace.poolPeer" -}}
- podSelector:
    matchLabels:
      {{- include "headrace.services" (first .) | nindent 6 }}
      headrace/pool: {{ last . | quote }}
{{- end }}
