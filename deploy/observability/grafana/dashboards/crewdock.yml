apiVersion: 1
providers:
  - name: Crewdock
    folder: Crewdock
    type: file
    options:
      path: /etc/crewdock/dashboards
