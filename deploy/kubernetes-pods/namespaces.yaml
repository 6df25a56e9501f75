apiVersion: v1
kind: Namespace
metadata:
  name: crewdock
  labels: {pod-security.kubernetes.io/enforce: restricted}
---
# The broker lives with its sandboxes, because a claim cannot be mounted from another namespace.
# Whoever may create pods here can read every secret here, so keep nothing else in it.
apiVersion: v1
kind: Namespace
metadata:
  name: crewdock-sandboxes
  labels:
    # A module's services need this level, as most databases start as root. All else is `restricted`.
    pod-security.kubernetes.io/enforce: baseline
