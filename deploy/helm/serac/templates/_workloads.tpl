{{/* Each Deployment's merged values, by the end of its name, as JSON. */}}
{{- define "serac.workloads" -}}
{{- $all := dict -}}
{{- range $service := list "scheduler" "scanner" "telemetry" -}}
  {{- $own := dict "service" $service "selector" (dict "app.kubernetes.io/component" $service) -}}
  {{- $_ := set $all $service (mergeOverwrite (deepCopy $.Values.common) (deepCopy (get $.Values $service)) $own) -}}
{{- end -}}
{{- range $pool, $values := .Values.pools -}}
  {{- $own := dict "service" "executor" "pool" $pool "selector" (dict "app.kubernetes.io/component" "executor" "serac/pool" $pool) -}}
  {{- $merged := mergeOverwrite (deepCopy $.Values.common) (deepCopy $.Values.executor) (deepCopy $values) $own -}}
  {{- $_ := set $all (print "executor-" $pool) $merged -}}
{{- end -}}
{{- toJson $all -}}
{{- end }}

{{/* Takes the root and a service, and gives its configuration file. A service is told no secret that it does not use. */}}
{{- define "serac.config" -}}
{{- $root := first . }}{{ $service := last . -}}
{{- $config := deepCopy $root.Values.config -}}
{{- range keys $config }}{{ if contains "." . }}{{ fail (printf "config has the dotted key %q: nest it, so that each service is given only its own sections" .) }}{{ end }}{{ end -}}
{{- $auth := $config.auth | default dict -}}
{{- if $root.Values.auth.adminToken -}}
  {{- $_ := set $auth "tokens" (append ($auth.tokens | default list) (dict "name" "admin" "token" "${ADMIN_TOKEN}" "roles" "admin")) -}}
{{- end -}}
{{- $_ := set $config "auth" $auth -}}
{{- if ne $service "scheduler" }}{{ $config = omit $config "auth" "webhooks" "tls" }}{{ end -}}
{{- if ne $service "telemetry" }}{{ $config = omit $config "telemetry" }}{{ end -}}
{{- if has $service (list "scheduler" "telemetry") }}{{ $config = omit $config "catalog" }}{{ end -}}
{{- toYaml $config -}}
{{- end }}

{{/* Takes a variable's name, a Secret and a key. */}}
{{- define "serac.fromSecret" -}}
- {name: {{ index . 0 }}, valueFrom: {secretKeyRef: {name: {{ index . 1 | quote }}, key: {{ index . 2 | quote }}}}}
{{- end }}

{{/* Takes the root and a workload, and gives the variables for the keys that the chart owns. */}}
{{- define "serac.env" -}}
{{- $root := first . }}{{ $workload := last . }}{{ $values := $root.Values }}{{ $name := include "serac.name" $root -}}
- {name: SERAC_CONFIG, value: /etc/serac/config/serac.yaml}
- {name: SERAC_STATE_DIR, value: /var/lib/serac}
- {name: SERAC_SCHEDULER_ADDRESS, value: "{{ include "serac.host" (list $root "scheduler") }}:8471"}
- {name: SERAC_SCANNER_ADDRESS, value: "{{ include "serac.host" (list $root "scanner") }}:8471"}
- {name: SERAC_TELEMETRY_ADDRESS, value: "{{ include "serac.host" (list $root "telemetry") }}:8471"}
{{ include "serac.fromSecret" (list "SERAC_AUTH_SERVICE_TOKEN" (include "serac.authSecret" $root) "service-token") }}
{{- if and (eq $workload.service "scheduler") $values.auth.adminToken }}
{{ include "serac.fromSecret" (list "ADMIN_TOKEN" (include "serac.authSecret" $root) "admin-token") }}
{{- end }}

{{- if eq $values.tls.mode "mesh" }}
- {name: SERAC_AUTH_ALLOW_PLAINTEXT_TOKENS, value: "true"}
{{- else }}
- {name: SERAC_TLS_CERT, value: /etc/serac/tls/tls.crt}
- {name: SERAC_TLS_KEY, value: /etc/serac/tls/tls.key}
- {name: SERAC_TLS_CA, value: /etc/serac/tls/ca.crt}
{{- end }}

{{- if has $workload.service (list "scheduler" "telemetry") }}
{{- $secret := $values.database.existingSecret | default (print $name "-database") }}
{{ include "serac.fromSecret" (list (printf "SERAC_%s_DATABASE" (upper $workload.service)) $secret $values.database.key) }}
{{- end }}

{{- with $values.nats }}
- {name: SERAC_NATS_URL, value: {{ required "nats.url must name a NATS server with JetStream" .url | quote }}}
- {name: SERAC_NATS_REPLICAS, value: {{ quote .replicas }}}
{{- $variable := print "SERAC_NATS_" (.auth.kind | upper | replace "-" "_") }}
{{- if hasSuffix "-file" .auth.kind }}
- {name: {{ $variable }}, value: /etc/serac/nats-auth/credential}
{{- else if ne .auth.kind "none" }}
{{ include "serac.fromSecret" (list $variable (.auth.existingSecret | default (print $name "-nats")) .auth.key) }}
{{- end }}
{{- if eq .auth.kind "password" }}
- {name: SERAC_NATS_USER, value: {{ required "nats.auth.kind password needs nats.auth.user" .auth.user | quote }}}
{{- end }}
{{- if .tls.existingSecret }}
- {name: SERAC_NATS_TLS_CA, value: /etc/serac/nats-tls/ca.crt}
{{- end }}
{{- if .tls.clientCertificate }}
{{- $_ := required "nats.tls.clientCertificate needs nats.tls.existingSecret" .tls.existingSecret }}
- {name: SERAC_NATS_TLS_CERT, value: /etc/serac/nats-tls/tls.crt}
- {name: SERAC_NATS_TLS_KEY, value: /etc/serac/nats-tls/tls.key}
{{- end }}
{{- end }}

{{- if $workload.pool }}
- {name: SERAC_EXECUTOR_POOL, value: {{ quote $workload.pool }}}
- {name: SERAC_EXECUTOR_SLOTS, value: {{ quote $workload.slots }}}
- {name: SERAC_EXECUTOR_SCRATCH_DIR, value: /scratch}
{{- /* An executor cannot see an emptyDir's limit, and is evicted if it passes it. So it gets nine tenths. */}}
- {name: SERAC_EXECUTOR_SCRATCH_SIZE, value: {{ div (mul (trimSuffix "Gi" $workload.scratch.size | atoi) 1024 9) 10 }}MiB}
{{- end }}
{{- end }}
