global:
  scrape_interval: 15s
  evaluation_interval: 15s

rule_files:
  - alerts.yml

scrape_configs:
  - job_name: orrery
    static_configs:
      - targets: ["a:9411", "b:9411", "c:9411"]
