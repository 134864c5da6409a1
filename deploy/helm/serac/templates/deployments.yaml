{{- $name := include "serac.name" . }}
{{- $hasTLS := ne .Values.tls.mode "mesh" }}
{{- $nats := .Values.nats }}
{{- range $suffix, $workload := include "serac.workloads" . | fromJson }}
{{- $selector := merge (include "serac.selector" $ | fromYaml) .selector }}
---
apiVersion: apps/v1
kind: Deployment
metadata: {{ include "serac.metadata" (list $ $suffix .selector) | nindent 2 }}
spec:
  {{- if not (and .pool .autoscaling.enabled) }}
  replicas: {{ .replicas }}
  {{- end }}
  {{- if not .pool }}
  # Cluster DNS keeps an answer for up to 30 seconds, so a new pod must have been there that long before an old one goes.
  minReadySeconds: 35
  strategy:
    rollingUpdate: {maxUnavailable: 0, maxSurge: 1}
  {{- end }}
  selector:
    matchLabels: {{ toYaml $selector | nindent 6 }}
  template:
    metadata:
      labels: {{ merge (include "serac.labels" $ | fromYaml) .selector .podLabels | toYaml | nindent 8 }}
      annotations:
        # Configuration and variables are read once, so a change must replace the pods.
        checksum/config: {{ list (include "serac.config" (list $ .service)) .secretEnv $.Values.database.url $nats.auth.value | toJson | sha256sum | quote }}
        {{- with .podAnnotations }}{{ toYaml . | nindent 8 }}{{ end }}
    spec:
      serviceAccountName: {{ .serviceAccount.existing | default (print $name "-" $suffix) | quote }}
      # Serac never calls Kubernetes. Workload identity mounts a token of its own.
      automountServiceAccountToken: false
      enableServiceLinks: false
      terminationGracePeriodSeconds: 30
      securityContext: {{ toYaml .podSecurityContext | nindent 8 }}
      {{- range $key, $value := merge (pick . "nodeSelector" "tolerations" "affinity" "priorityClassName") (dict "imagePullSecrets" $.Values.image.pullSecrets) }}
      {{- with $value }}{{ dict $key . | toYaml | nindent 6 }}{{ end }}
      {{- end }}
      topologySpreadConstraints:
        {{- range .topologySpreadConstraints }}
        - {{ merge (deepCopy .) (hasKey . "labelSelector" | ternary dict (dict "labelSelector" (dict "matchLabels" $selector))) | toYaml | nindent 10 }}
        {{- end }}
      containers:
        - name: {{ .service }}
          {{- with $.Values.image }}
          {{- $repository := required "image.repository must name an image built from deploy/Dockerfile" .repository }}
          image: "{{ $repository }}{{ if .digest }}@{{ .digest }}{{ else }}:{{ .tag | default $.Chart.AppVersion }}{{ end }}"
          imagePullPolicy: {{ .pullPolicy }}
          {{- end }}
          command: [/usr/local/bin/serac-{{ .service }}]
          args: ["--grpc=:8471", "--http=:8470", --log-level={{ $.Values.logLevel }}]
          env: {{ include "serac.env" (list $ .) | nindent 12 }}
            {{- with .env }}{{ toYaml . | nindent 12 }}{{ end }}
          {{- if or .secretEnv .envFrom }}
          envFrom:
            {{- if .secretEnv }}
            - secretRef: {name: {{ $name }}-{{ $suffix }}-env}
            {{- end }}
            {{- with .envFrom }}{{ toYaml . | nindent 12 }}{{ end }}
          {{- end }}
          ports:
            - {name: grpc, containerPort: 8471}
            - {name: http, containerPort: 8470}
          {{- $health := printf "{path: /healthz, port: http, scheme: %s}" (ternary "HTTPS" "HTTP" $hasTLS) }}
          # Nothing answers until the database has been reached and migrated.
          startupProbe: {httpGet: {{ $health }}, periodSeconds: 2, timeoutSeconds: 2, failureThreshold: 150}
          readinessProbe: {httpGet: {{ $health }}, periodSeconds: 5, timeoutSeconds: 5, failureThreshold: 3}
          livenessProbe: {httpGet: {{ $health }}, periodSeconds: 10, timeoutSeconds: 5, failureThreshold: 6}
          securityContext: {{ toYaml .securityContext | nindent 12 }}
          {{- if and .pool (not .scratch.storageClassName) }}
          {{- $_ := merge .resources (dict "requests" (dict "ephemeral-storage" .scratch.size)) }}
          {{- end }}
          resources: {{ toYaml .resources | nindent 12 }}
          volumeMounts:
            - {name: config, mountPath: /etc/serac/config, readOnly: true}
            - {name: state, mountPath: /var/lib/serac}
            - {name: tmp, mountPath: /tmp}
            {{- if $hasTLS }}
            - {name: tls, mountPath: /etc/serac/tls, readOnly: true}
            {{- end }}
            {{- if hasSuffix "-file" $nats.auth.kind }}
            - {name: nats-auth, mountPath: /etc/serac/nats-auth, readOnly: true}
            {{- end }}
            {{- if $nats.tls.existingSecret }}
            - {name: nats-tls, mountPath: /etc/serac/nats-tls, readOnly: true}
            {{- end }}
            {{- if .pool }}
            - {name: scratch, mountPath: /scratch}
            {{- end }}
            {{- with .volumeMounts }}{{ toYaml . | nindent 12 }}{{ end }}
      volumes:
        - name: config
          configMap:
            name: {{ $name }}
            items: [{key: {{ .service }}.yaml, path: serac.yaml}]
        - {name: state, emptyDir: {}}
        - {name: tmp, emptyDir: {}}
        {{- if $hasTLS }}
        - {name: tls, secret: {secretName: {{ include "serac.tlsSecret" $ | quote }}}}
        {{- end }}
        {{- if hasSuffix "-file" $nats.auth.kind }}
        - name: nats-auth
          secret:
            secretName: {{ $nats.auth.existingSecret | default (print $name "-nats") | quote }}
            items: [{key: {{ quote $nats.auth.key }}, path: credential}]
        {{- end }}
        {{- with $nats.tls.existingSecret }}
        - {name: nats-tls, secret: {secretName: {{ quote . }}}}
        {{- end }}
        {{- if and .pool .scratch.storageClassName }}
        - name: scratch
          ephemeral:
            volumeClaimTemplate:
              spec:
                accessModes: [ReadWriteOnce]
                storageClassName: {{ quote .scratch.storageClassName }}
                resources: {requests: {storage: {{ .scratch.size }}}}
        {{- else if .pool }}
        - {name: scratch, emptyDir: {sizeLimit: {{ .scratch.size }}}}
        {{- end }}
        {{- with .volumes }}{{ toYaml . | nindent 8 }}{{ end }}
{{- end }}
