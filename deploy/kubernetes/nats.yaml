# One server, with no lasting storage: whatever it loses, the services find again in the record.
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: nats}
spec:
  serviceName: nats
  replicas: 1
  selector:
    matchLabels: {app.kubernetes.io/component: nats}
  template:
    metadata:
      labels: {app.kubernetes.io/component: nats}
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        seccompProfile: {type: RuntimeDefault}
      initContainers:
        # Permissions come from the release's own contracts.
        - name: configure
          image: crewdock
          command: [sh, -c, crewdock nats-config >/config/nats.conf]
          envFrom:
            - secretRef: {name: nats}
          resources:
            requests: {cpu: 100m, memory: 128Mi}
            limits: {memory: 256Mi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: config, mountPath: /config}
      containers:
        - name: nats
          image: nats:2.11-alpine
          args: [--config, /config/nats.conf, --http_port, "8222"]
          ports:
            - {name: client, containerPort: 4222}
            - {name: monitor, containerPort: 8222}
          resources:
            requests: {cpu: 100m, memory: 128Mi}
            limits: {memory: 1Gi}
          readinessProbe:
            httpGet: {path: /healthz, port: monitor}
          livenessProbe:
            httpGet: {path: /, port: monitor}
            failureThreshold: 6
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: config, mountPath: /config, readOnly: true}
            - {name: data, mountPath: /data}
      volumes:
        - {name: config, emptyDir: {medium: Memory}}
        - {name: data, emptyDir: {}}
---
apiVersion: v1
kind: Service
metadata: {name: nats}
spec:
  clusterIP: None
  selector: {app.kubernetes.io/component: nats}
  ports:
    - {name: client, port: 4222, targetPort: client}
