# An api exits while the schema is not its release's, and comes up once this has run.
apiVersion: batch/v1
kind: Job
metadata: {name: migrate}
spec:
  backoffLimit: 4
  # A Job cannot be changed, so it makes way for the next release's.
  ttlSecondsAfterFinished: 600
  template:
    metadata:
      labels: {app.kubernetes.io/component: migrate}
    spec:
      restartPolicy: Never
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: crewdock
          image: crewdock
          args: [migrate]
          envFrom:
            - secretRef: {name: migrate}
          resources:
            requests: {cpu: 100m, memory: 128Mi}
            limits: {memory: 512Mi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
