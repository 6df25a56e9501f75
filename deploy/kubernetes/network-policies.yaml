# Sandboxes belong to the node's Docker engine, not to Kubernetes: these policies do not cover them.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {name: nothing-but-dns}
spec:
  podSelector:
    matchLabels: {app.kubernetes.io/name: crewdock}
  policyTypes: [Ingress, Egress]
  egress:
    - ports: [{protocol: UDP, port: 53}, {protocol: TCP, port: 53}]
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {name: services}
spec:
  podSelector:
    matchLabels: {crewdock.dev/service: "true"}
  policyTypes: [Ingress, Egress]
  ingress:
    - from:
        - namespaceSelector:
            matchLabels: {kubernetes.io/metadata.name: monitoring}
      ports: [{port: 9700}]
  egress:
    - to:
        - podSelector:
            matchLabels: {app.kubernetes.io/component: nats}
      ports: [{port: 4222}]
    - to:
        - namespaceSelector:
            matchLabels: {kubernetes.io/metadata.name: monitoring}
      ports: [{port: 4318}] # traces
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {name: nats}
spec:
  podSelector:
    matchLabels: {app.kubernetes.io/component: nats}
  policyTypes: [Ingress]
  ingress:
    - from:
        - podSelector:
            matchLabels: {crewdock.dev/service: "true"}
      ports: [{port: 4222}]
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {name: api}
spec:
  podSelector:
    matchLabels: {app.kubernetes.io/component: api}
  policyTypes: [Ingress]
  ingress:
    - from:
        - namespaceSelector:
            matchLabels: {kubernetes.io/metadata.name: ingress-nginx}
      ports: [{port: 8700}]
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {name: database}
spec:
  podSelector:
    matchExpressions:
      - {key: app.kubernetes.io/component, operator: In, values: [api, outbox-relay, migrate]}
  policyTypes: [Egress]
  egress:
    - ports: [{port: 5432}]
---
# Notices: chat and webhooks, and mail by submission. Sign-on reaches its provider this way too.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {name: notices}
spec:
  podSelector:
    matchLabels: {app.kubernetes.io/component: api}
  policyTypes: [Egress]
  egress:
    - ports: [{port: 443}, {port: 465}, {port: 587}]
---
# Model providers for the engine; forges and repositories for the broker.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {name: https}
spec:
  podSelector:
    matchExpressions:
      - {key: app.kubernetes.io/component, operator: In, values: [engine, broker]}
  policyTypes: [Egress]
  egress:
    - ports: [{port: 443}]
