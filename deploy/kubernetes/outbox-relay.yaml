apiVersion: apps/v1
kind: Deployment
metadata: {name: outbox-relay}
spec:
  replicas: 2
  selector:
    matchLabels: {app.kubernetes.io/component: outbox-relay}
  template:
    metadata:
      labels: {app.kubernetes.io/component: outbox-relay}
    spec:
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {app.kubernetes.io/component: outbox-relay}
      containers:
        - name: crewdock
          args: [serve, outbox-relay]
          envFrom:
            - configMapRef: {name: settings}
            - secretRef: {name: outbox-relay}
          resources:
            requests: {cpu: 50m, memory: 128Mi}
            limits: {memory: 512Mi}
          readinessProbe:
            httpGet: {path: /readyz, port: health}
            timeoutSeconds: 5
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: outbox-relay}
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {app.kubernetes.io/component: outbox-relay}
