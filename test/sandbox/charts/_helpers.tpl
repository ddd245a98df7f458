{{/*
Shared by the stand-in charts: each one's templates/_helpers.tpl is a link to this file.

Every helper takes a dict with `root` (the chart's top-level context) and `name` (the object's).
A workload, its Service, its ServiceMonitor and its Ingress find each other by having one name.
*/}}

{{- define "standin.selector" -}}
app.kubernetes.io/name: {{ .name }}
app.kubernetes.io/instance: {{ .root.Release.Name }}
{{- end }}

{{/* Optional: labels. */}}
{{- define "standin.labels" -}}
{{ include "standin.selector" . }}
app.kubernetes.io/version: {{ .root.Chart.AppVersion | quote }}
app.kubernetes.io/managed-by: {{ .root.Release.Service }}
helm.sh/chart: {{ .root.Chart.Name }}-{{ .root.Chart.Version | replace "+" "_" }}
keelson.example.org/stand-in: "true"
{{- with .labels }}
{{ toYaml . }}
{{- end }}
{{- end }}

{{/* Optional: labels, annotations, clusterScoped. */}}
{{- define "standin.metadata" -}}
metadata:
  name: {{ .name }}
  {{- if not .clusterScoped }}
  namespace: {{ .root.Release.Namespace }}
  {{- end }}
  labels: {{- include "standin.labels" . | nindent 4 }}
  {{- with .annotations }}
  annotations: {{- toYaml . | nindent 4 }}
  {{- end }}
{{- end }}

{{/* The tag `fail-pull`, `fail-crash` or `never-ready` makes the sandbox's pods misbehave. */}}
{{- define "standin.image" -}}
registry.example.org/stand-in/{{ .name }}:{{ .root.Values.image.tag | default .root.Chart.AppVersion }}
{{- end }}

{{/*
A workload's selector and pod template. Optional: port, args, env, resources, volumes,
claim (a volume to mount at /data) and config (anything whose change restarts the pods).
*/}}
{{- define "standin.pods" -}}
selector:
  matchLabels: {{- include "standin.selector" . | nindent 4 }}
template:
  metadata:
    labels: {{- include "standin.labels" . | nindent 6 }}
    {{- with .config }}
    annotations:
      checksum/config: {{ toJson . | sha256sum | quote }}
    {{- end }}
  spec:
    containers:
      - name: main
        image: {{ include "standin.image" . }}
        {{- with .port }}
        ports:
          - {name: http, containerPort: {{ . }}}
        {{- end }}
        {{- range $field, $value := pick . "args" "env" "resources" }}
        {{- with $value }}
        {{ $field }}: {{- toYaml . | nindent 10 }}
        {{- end }}
        {{- end }}
        {{- with .claim }}
        volumeMounts:
          - {name: {{ . }}, mountPath: /data}
        {{- end }}
    {{- with .volumes }}
    volumes: {{- toYaml . | nindent 6 }}
    {{- end }}
{{- end }}

{{/* Optional: replicas, strategy, and what standin.pods takes. */}}
{{- define "standin.deployment" -}}
apiVersion: apps/v1
kind: Deployment
{{ include "standin.metadata" . }}
spec:
  replicas: {{ dig "replicas" 1 . }}
  {{- with .strategy }}
  strategy: {{- toYaml . | nindent 4 }}
  {{- end }}
  {{- include "standin.pods" . | nindent 2 }}
{{- end }}

{{/* Optional: replicas, claimSpec (with claim, its name), and what standin.pods takes. */}}
{{- define "standin.statefulSet" -}}
apiVersion: apps/v1
kind: StatefulSet
{{ include "standin.metadata" . }}
spec:
  replicas: {{ dig "replicas" 1 . }}
  serviceName: {{ .name }}
  {{- include "standin.pods" . | nindent 2 }}
  {{- if .claimSpec }}
  volumeClaimTemplates:
    - metadata:
        name: {{ .claim }}
        labels:
          keelson.example.org/stand-in: "true"
      spec: {{- toYaml .claimSpec | nindent 8 }}
  {{- end }}
{{- end }}

{{/* Needs port. */}}
{{- define "standin.service" -}}
apiVersion: v1
kind: Service
{{ include "standin.metadata" . }}
spec:
  selector: {{- include "standin.selector" . | nindent 4 }}
  ports:
    - {name: http, port: {{ .port }}, targetPort: http}
{{- end }}

{{- define "standin.serviceMonitor" -}}
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
{{ include "standin.metadata" . }}
spec:
  selector:
    matchLabels: {{- include "standin.selector" . | nindent 6 }}
  endpoints:
    - {port: http, interval: 30s}
{{- end }}

{{/* Needs hosts, a list of {host, paths: [{path}]}. Optional: className, tls. */}}
{{- define "standin.ingress" -}}
apiVersion: networking.k8s.io/v1
kind: Ingress
{{ include "standin.metadata" . }}
spec:
  {{- with .className }}
  ingressClassName: {{ . }}
  {{- end }}
  {{- with .tls }}
  tls: {{- toYaml . | nindent 4 }}
  {{- end }}
  rules:
    {{- range .hosts }}
    - host: {{ .host }}
      http:
        paths:
          {{- range .paths | default (list (dict "path" "/")) }}
          - path: {{ .path }}
            pathType: Prefix
            backend:
              service: {name: {{ $.name }}, port: {name: http}}
          {{- end }}
    {{- end }}
{{- end }}

{{/*
A CRD that accepts any content. In place of name it needs group, version and kind.
Optional: scope, keep (outlive the release), status (serve that subresource).
*/}}
{{- define "standin.crd" -}}
{{- $plural := printf "%ss" (lower .kind) -}}
{{- $annotations := ternary (dict "helm.sh/resource-policy" "keep") dict (not (empty .keep)) -}}
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
{{ include "standin.metadata" (dict "root" .root "name" (printf "%s.%s" $plural .group) "clusterScoped" true "annotations" $annotations) }}
spec:
  group: {{ .group }}
  scope: {{ .scope | default "Namespaced" }}
  names:
    kind: {{ .kind }}
    plural: {{ $plural }}
  versions:
    - name: {{ .version }}
      served: true
      storage: true
      {{- if .status }}
      subresources:
        status: {}
      {{- end }}
      schema:
        openAPIV3Schema:
          type: object
          x-kubernetes-preserve-unknown-fields: true
{{- end }}

{{/* Unlike the rest, takes a map of sections, and prints it as an INI file. */}}
{{- define "standin.ini" -}}
{{- range $section, $settings := . -}}
[{{ $section }}]
{{- range $key, $value := $settings }}
{{ $key }} = {{ $value }}
{{- end }}
{{ end -}}
{{- end }}
