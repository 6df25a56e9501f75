# Use this as the base of an overlay of your own: see docs/kubernetes.md.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: crewdock

resources:
  - api.yaml
  - broker.yaml
  - engine.yaml
  - ingress.yaml
  - migrate.yaml
  - nats.yaml
  - network-policies.yaml
  - outbox-relay.yaml

labels:
  - pairs: {app.kubernetes.io/name: crewdock}
    includeTemplates: true

images:
  - {name: crewdock, newTag: 0.2.0}

configMapGenerator:
  - name: settings
    literals:
      - CREWDOCK_LOG_LEVEL=info
      - CREWDOCK_PUBLIC_URL=https://crewdock.example.com

patches:
  - path: every-service.yaml
    target: {kind: Deployment}
  - path: every-service.yaml
    target: {kind: DaemonSet}
