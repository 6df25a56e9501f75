apiVersion: v1
kind: ServiceAccount
metadata: {name: broker, namespace: crewdock-sandboxes}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: broker, namespace: crewdock-sandboxes}
rules:
  - apiGroups: [""]
    resources: [pods]
    verbs: [create, delete, get, list, patch, watch]
  # A WebSocket starts as a GET, and newer releases of Kubernetes ask for both.
  - apiGroups: [""]
    resources: [pods/attach, pods/exec]
    verbs: [create, get]
  - apiGroups: [""]
    resources: [pods/log]
    verbs: [get]
  - apiGroups: [networking.k8s.io]
    resources: [networkpolicies]
    verbs: [create, delete, get, list, update]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: broker, namespace: crewdock-sandboxes}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: broker}
subjects:
  - {kind: ServiceAccount, name: broker, namespace: crewdock-sandboxes}
