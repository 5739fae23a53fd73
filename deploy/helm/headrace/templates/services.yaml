{{- range $name, $workload := include "headrace.workloads" . | fromJson }}
{{- $this := list $ $workload }}
{{- $api := eq .service "api" }}
{{- $oneNode := and $api (include "headrace.oneNode" $) }}
{{- $probed := ternary "http" "metrics" $api }}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ $name }}
  labels: {{- include "headrace.labels" $ | nindent 4 }}
spec:
  {{- if not (.autoscaling).enabled }}
  replicas: {{ int .replicas }}
  {{- end }}
  strategy:
    rollingUpdate: {maxUnavailable: 0, maxSurge: 25%}
  selector:
    matchLabels: {{- include "headrace.selector" $this | nindent 6 }}
  template:
    metadata:
      labels:
        {{- include "headrace.selector" $this | nindent 8 }}
        {{- if .executor }}
        headrace/pool: {{ quote .pool }}
        {{- end }}
        {{- with .podLabels }}{{ toYaml . | nindent 8 }}{{ end }}
      {{- with .podAnnotations }}
      annotations: {{- toYaml . | nindent 8 }}
      {{- end }}
    spec:
      {{- include "headrace.podSecurity" 10001 | nindent 6 }}
      {{- include "headrace.pullSecrets" $ | nindent 6 }}
      automountServiceAccountToken: false
      {{- with .serviceAccountName }}
      serviceAccountName: {{ quote . }}
      {{- end }}
      {{- if .executor }}
      # After the drain, what still runs is stopped and reported.
      terminationGracePeriodSeconds: {{ add (int .drainSeconds) 60 }}
      {{- else }}
      # Longer than the service's own deadline, so that it can log what holds it up.
      terminationGracePeriodSeconds: 30
      # Here no probe cuts a long migration short, and one that fails leaves the old pods serving.
      initContainers:
      - name: migrate
        args: [migrate]
        {{- include "headrace.container" $this | nindent 8 }}
      {{- end }}
      containers:
      - name: {{ .service }}
        args:
        - serve
        - {{ .service }}
        {{- if .executor }}
        - --pool={{ .pool }}
        - --slots={{ int .slots }}
        {{- range .types }}
        - --type={{ . }}
        {{- end }}
        {{- end }}
        {{- include "headrace.container" $this | nindent 8 }}
        {{- if and $api $.Values.files.s3Secret }}
        envFrom: [{secretRef: {name: {{ quote $.Values.files.s3Secret }}}}]
        {{- end }}
        ports:
        - {name: metrics, containerPort: 8643}
        {{- if $api }}
        - {name: http, containerPort: 8642}
        # Requests go on arriving until every proxy has heard that the pod is leaving.
        lifecycle: {preStop: {exec: {command: [sleep, "5"]}}}
        {{- end }}
        # Never `exec` probes: their processes would show the container's variables to jobs.
        startupProbe: {httpGet: {path: /healthz, port: {{ $probed }}}, periodSeconds: 1, failureThreshold: 120}
        readinessProbe: {httpGet: {path: /readyz, port: {{ $probed }}}, periodSeconds: 5, timeoutSeconds: 5}
        livenessProbe: {httpGet: {path: /healthz, port: {{ $probed }}}, periodSeconds: 15, timeoutSeconds: 10, failureThreshold: 8}
      volumes: {{- (include "headrace.volumes" $this | fromYaml).volumes | toYaml | nindent 6 }}
      {{- with pick $workload "nodeSelector" "tolerations" "priorityClassName" }}{{ toYaml . | nindent 6 }}{{ end }}
      {{- $pods := dict "labelSelector" (dict "matchLabels" (include "headrace.selector" $this | fromYaml)) "topologyKey" "kubernetes.io/hostname" }}
      {{- $affinity := .affinity | default dict }}
      {{- if $oneNode }}
      {{- $terms := append (dig "podAffinity" "requiredDuringSchedulingIgnoredDuringExecution" list $affinity) $pods }}
      {{- $affinity = mergeOverwrite $affinity (dict "podAffinity" (dict "requiredDuringSchedulingIgnoredDuringExecution" $terms)) }}
      {{- else }}
      topologySpreadConstraints: [{{ merge (dict "maxSkew" 1 "whenUnsatisfiable" "ScheduleAnyway") $pods | toJson }}]
      {{- end }}
      {{- with $affinity }}
      affinity: {{- toYaml . | nindent 8 }}
      {{- end }}
{{- /* Pods that must share a node can only leave it together. */}}
{{- if not $oneNode }}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: {{ $name }}
  labels: {{- include "headrace.labels" $ | nindent 4 }}
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: {{- include "headrace.selector" $this | nindent 6 }}
{{- end }}
{{- end }}
