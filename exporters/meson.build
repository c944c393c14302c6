exporters_uses = [core, libcsv]
exporters_library = static_library('exporters',
  files(
    'correlation_json.c', 'json_comparison.c', 'json_job.c', 'json_marks.c', 'json_mpi.c', 'json_node.c',
    'json_read.c', 'json_report.c', 'json_tables.c', 'prometheus.c', 'timeline_csv.c', 'timeline_json.c'),
  dependencies: exporters_uses)
exporters = declare_dependency(link_with: exporters_library, dependencies: exporters_uses)
