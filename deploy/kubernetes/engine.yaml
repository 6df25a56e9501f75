apiVersion: apps/v1
kind: Deployment
metadata: {name: engine}
spec:
  replicas: 2
  selector:
    matchLabels: {app.kubernetes.io/component: engine}
  template:
    metadata:
      labels: {app.kubernetes.io/component: engine}
    spec:
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {app.kubernetes.io/component: engine}
      containers:
        - name: crewdock
          args: [serve, engine]
          envFrom:
            - configMapRef: {name: settings}
            - secretRef: {name: engine}
            - secretRef: {name: model, optional: true}
          resources:
            requests: {cpu: 250m, memory: 384Mi}
            limits: {memory: 2Gi}
          readinessProbe:
            httpGet: {path: /readyz, port: health}
            timeoutSeconds: 5
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: engine}
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {app.kubernetes.io/component: engine}
