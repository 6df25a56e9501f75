# One broker on each node that has a Docker engine. Its id and its projects' files stay on that node.
apiVersion: apps/v1
kind: DaemonSet
metadata: {name: broker}
spec:
  selector:
    matchLabels: {app.kubernetes.io/component: broker}
  # Never two at once: a broker locks its directory.
  updateStrategy:
    type: RollingUpdate
    rollingUpdate: {maxSurge: 0, maxUnavailable: 1}
  template:
    metadata:
      labels: {app.kubernetes.io/component: broker}
    spec:
      nodeSelector: {crewdock.dev/docker-host: "true"}
      tolerations:
        - {key: crewdock.dev/docker-host, operator: Exists, effect: NoSchedule}
      securityContext:
        supplementalGroups: [999] # the group of the Docker socket on those nodes
      containers:
        - name: crewdock
          args: [serve, broker]
          envFrom:
            - configMapRef: {name: settings}
            - secretRef: {name: broker}
            - secretRef: {name: forge, optional: true}
          resources:
            requests: {cpu: 250m, memory: 256Mi}
            limits: {memory: 2Gi}
          readinessProbe:
            httpGet: {path: /readyz, port: health}
            timeoutSeconds: 5
          volumeMounts:
            - {name: docker, mountPath: /var/run/docker.sock}
            # The Docker engine resolves a sandbox's mounts on the node, so the paths must match.
            - {name: files, mountPath: /var/lib/crewdock}
      volumes:
        - name: docker
          hostPath: {path: /var/run/docker.sock, type: Socket}
        - name: files
          hostPath: {path: /var/lib/crewdock, type: Directory}
