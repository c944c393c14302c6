exporters_uses = [core]
exporters_library = static_library('exporters',
  files(
    'json_job.c', 'json_read.c', 'json_report.c', 'json_tables.c', 'prometheus.c'),
  dependencies: exporters_uses)
exporters = declare_dependency(link_with: exporters_library, dependencies: exporters_uses)
