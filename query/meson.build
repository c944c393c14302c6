nodelag_query = executable('nodelag-query',
  files('complain.c', 'job_search.c', 'main.c', 'node_report.c', 'promql.c', 'server.c', 'survey.c'),
  dependencies: [detectors, exporters, libm, libcurl],
  install: true,
  install_dir: get_option('libexecdir') / 'nodelag')
