# Crewdock with sandboxes as pods: no Docker engine, and nothing of a node is mounted.
# Use this as the base of an overlay of your own: see docs/kubernetes.md.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization

resources:
  - ../kubernetes
  - broker.yaml
  - namespaces.yaml
  - network-policies.yaml
  - role.yaml

images:
  - {name: crewdock, newTag: 0.2.0}

configMapGenerator:
  - name: broker
    namespace: crewdock-sandboxes
    literals:
      - CREWDOCK_LOG_LEVEL=info
      - CREWDOCK_SANDBOXES=kubernetes

patches:
  - patch: |
      $patch: delete
      apiVersion: apps/v1
      kind: DaemonSet
      metadata: {name: broker, namespace: crewdock}
