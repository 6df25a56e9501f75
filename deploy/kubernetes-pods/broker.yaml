# Each broker has a claim of its own, with its id and its projects' files. Never two on one claim.
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: broker, namespace: crewdock-sandboxes}
spec:
  serviceName: broker
  replicas: 1
  podManagementPolicy: Parallel
  selector:
    matchLabels: {app.kubernetes.io/component: broker}
  template:
    metadata:
      labels:
        app.kubernetes.io/name: crewdock
        app.kubernetes.io/component: broker
        crewdock.dev/service: "true"
    spec:
      serviceAccountName: broker
      enableServiceLinks: false
      terminationGracePeriodSeconds: 30
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        runAsGroup: 10001
        fsGroup: 10001
        # Otherwise each start would change the mode of every file in every checkout.
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile: {type: RuntimeDefault}
      affinity:
        # Sandboxes outlive their broker, and keep a ReadWriteOnce volume attached to their node.
        podAffinity:
          preferredDuringSchedulingIgnoredDuringExecution:
            - weight: 100
              podAffinityTerm:
                topologyKey: kubernetes.io/hostname
                labelSelector:
                  matchLabels: {dev.crewdock.part: sandbox}
      containers:
        - name: crewdock
          image: crewdock
          args: [serve, broker]
          envFrom:
            - configMapRef: {name: broker}
            - secretRef: {name: broker}
            - secretRef: {name: forge, optional: true}
          env:
            - name: POD
              valueFrom: {fieldRef: {fieldPath: metadata.name}}
            - {name: CREWDOCK_POD_CLAIM, value: files-$(POD)}
            - name: CREWDOCK_POD_NAMESPACE
              valueFrom: {fieldRef: {fieldPath: metadata.namespace}}
            # Delete this one for a ReadWriteMany claim, and sandboxes spread over the nodes.
            - name: CREWDOCK_POD_NODE
              valueFrom: {fieldRef: {fieldPath: spec.nodeName}}
          ports:
            - {name: health, containerPort: 9700}
          resources:
            requests: {cpu: 250m, memory: 256Mi}
            limits: {memory: 2Gi}
          startupProbe:
            httpGet: {path: /healthz, port: health}
            periodSeconds: 2
            failureThreshold: 90
          livenessProbe:
            httpGet: {path: /healthz, port: health}
            timeoutSeconds: 5
            failureThreshold: 6
          readinessProbe:
            httpGet: {path: /readyz, port: health}
            timeoutSeconds: 5
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: files, mountPath: /var/lib/crewdock}
            - {name: tmp, mountPath: /tmp}
      volumes:
        - {name: tmp, emptyDir: {}}
  volumeClaimTemplates:
    - metadata: {name: files}
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests: {storage: 100Gi}
