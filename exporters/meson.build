exporters_uses = [core, cc.find_library('csv', has_headers: 'csv.h')]
exporters_library = static_library('exporters',
  files(
    'json_job.c', 'json_marks.c', 'json_mpi.c', 'json_read.c', 'json_report.c', 'json_tables.c',
    'prometheus.c', 'timeline_csv.c', 'timeline_json.c'),
  dependencies: exporters_uses)
exporters = declare_dependency(link_with: exporters_library, dependencies: exporters_uses)
