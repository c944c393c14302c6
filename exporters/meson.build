exporters_uses = [core, json_c]
exporters_library = static_library('exporters',
  files(
    'json.c', 'json_job.c', 'json_read.c', 'json_report.c', 'json_tables.c', 'prometheus.c'),
  dependencies: exporters_uses)
exporters = declare_dependency(link_with: exporters_library, dependencies: exporters_uses)
