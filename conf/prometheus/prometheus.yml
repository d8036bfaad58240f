# A whole Prometheus configuration for one Landfall on the same host. To add Landfall to yours, take
# the rule file and the scrape job.
global:
  scrape_interval: 30s
  evaluation_interval: 30s

rule_files:
  - landfall.rules.yml

alerting:
  alertmanagers:
    - static_configs:
        - targets: ["127.0.0.1:9093"]

scrape_configs:
  # LandfallAbsent looks for a job whose name ends in "landfall". A scrape costs no S3 request.
  - job_name: landfall
    static_configs:
      - targets: ["127.0.0.1:10340"]
    # With tls_cert_file and bearer_token_file:
    # scheme: https
    # tls_config: {ca_file: /etc/prometheus/landfall-ca.pem}
    # authorization: {credentials_file: /etc/prometheus/landfall-token}
