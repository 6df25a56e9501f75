# The broker writes the policies of its sandboxes itself.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {name: broker, namespace: crewdock-sandboxes}
spec:
  podSelector:
    matchLabels: {app.kubernetes.io/component: broker}
  policyTypes: [Ingress, Egress]
  ingress:
    - from:
        - namespaceSelector:
            matchLabels: {kubernetes.io/metadata.name: monitoring}
      ports: [{port: 9700}]
  egress:
    - ports: [{protocol: UDP, port: 53}, {protocol: TCP, port: 53}]
    # Forges and repositories, and the API server, which is at either port behind its Service.
    - ports: [{port: 443}, {port: 6443}]
    - to:
        - namespaceSelector:
            matchLabels: {kubernetes.io/metadata.name: crewdock}
          podSelector:
            matchLabels: {app.kubernetes.io/component: nats}
      ports: [{port: 4222}]
    - to:
        - namespaceSelector:
            matchLabels: {kubernetes.io/metadata.name: monitoring}
      ports: [{port: 4318}] # traces
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {name: nats-for-brokers, namespace: crewdock}
spec:
  podSelector:
    matchLabels: {app.kubernetes.io/component: nats}
  policyTypes: [Ingress]
  ingress:
    - from:
        - namespaceSelector:
            matchLabels: {kubernetes.io/metadata.name: crewdock-sandboxes}
          podSelector:
            matchLabels: {app.kubernetes.io/component: broker}
      ports: [{port: 4222}]
