apiVersion: apps/v1
kind: Deployment
metadata: {name: api}
spec:
  replicas: 2
  selector:
    matchLabels: {app.kubernetes.io/component: api}
  template:
    metadata:
      labels: {app.kubernetes.io/component: api}
    spec:
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {app.kubernetes.io/component: api}
      containers:
        - name: crewdock
          args: [serve, api]
          envFrom:
            - configMapRef: {name: settings}
            - secretRef: {name: api}
            - secretRef: {name: sign-on, optional: true}
          resources:
            requests: {cpu: 250m, memory: 256Mi}
            limits: {memory: 1Gi}
          readinessProbe:
            httpGet: {path: /readyz, port: http}
            timeoutSeconds: 5
          ports:
            - {name: http, containerPort: 8700}
          lifecycle:
            # Gives the ingress controller time to take this pod out of its pool.
            preStop:
              exec: {command: [sleep, "5"]}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: api}
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {app.kubernetes.io/component: api}
---
apiVersion: v1
kind: Service
metadata: {name: api}
spec:
  selector: {app.kubernetes.io/component: api}
  ports:
    - {name: http, port: 8700, targetPort: http}
