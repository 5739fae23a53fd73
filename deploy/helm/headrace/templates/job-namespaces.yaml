{{- /* The executors' own pods get no rights, since jobs run there. A Cluster holds the token. */}}
{{- $name := printf "%s-pods" (include "headrace.name" .) }}
{{- range .Values.jobNamespaces }}
{{- $metadata := dict "name" $name "namespace" . "labels" (include "headrace.labels" $ | fromYaml) }}
---
apiVersion: v1
kind: ServiceAccount
metadata: {{ toJson $metadata }}
automountServiceAccountToken: false
---
apiVersion: v1
kind: Secret
type: kubernetes.io/service-account-token
metadata: {{ merge (dict "annotations" (dict "kubernetes.io/service-account.name" $name)) $metadata | toJson }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {{ toJson $metadata }}
rules:
- {apiGroups: [""], resources: [pods], verbs: [create, get, list, delete]}
- {apiGroups: [""], resources: [pods/log], verbs: [get]}
- {apiGroups: [""], resources: [secrets], verbs: [create]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {{ toJson $metadata }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: {{ $name }}}
subjects: [{kind: ServiceAccount, name: {{ $name }}, namespace: {{ quote . }}}]
{{- end }}
