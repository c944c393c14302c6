# Parts for prometheus.yml. Each node needs "listen = :10477" under [daemon].

rule_files:
  - alerts.yml

scrape_configs:
  - job_name: nodelag
    scrape_interval: 15s
    static_configs:
      - targets: ["n001:10477", "n002:10477"]
    # Pushed series carry the node's own host name, without a port. List the targets by that same name, and a
    # node has the same series whichever way they arrive.
    relabel_configs:
      - source_labels: [__address__]
        regex: '(.+):\d+'
        target_label: instance

  # Only for nodes that push with "format = pushgateway".
  - job_name: pushgateway
    scrape_interval: 15s
    honor_labels: true
    static_configs:
      - targets: ["pushgateway:9091"]
