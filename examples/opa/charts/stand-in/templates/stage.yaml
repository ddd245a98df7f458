{{- /* The stage holds a template of KWOK's, which Helm must not render. */ -}}
{{ .Files.Get "stage.yaml" }}
