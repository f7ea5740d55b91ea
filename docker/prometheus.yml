global:
  scrape_interval: 15s

rule_files: [alerts.yml]

scrape_configs:
  - job_name: sketchd
    scheme: https
    tls_config: {ca_file: /run/secrets/ca.pem}
    authorization: {credentials_file: /run/secrets/prometheus.token}
    static_configs:
      - targets: ["sketchd:7465"]
