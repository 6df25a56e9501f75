# For docker-compose.yml, where a service's name resolves to all of its replicas.
global:
  scrape_interval: 15s
  evaluation_interval: 15s

rule_files: [alerts.yml]

scrape_configs:
  - job_name: crewdock
    dns_sd_configs:
      - names: [api, engine, broker, outbox-relay]
        type: A
        port: 9700
        refresh_interval: 10s
    relabel_configs:
      - source_labels: [__meta_dns_name]
        target_label: service
