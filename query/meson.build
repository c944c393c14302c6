nodelag_query = executable('nodelag-query',
  files('job_search.c', 'main.c', 'node_report.c', 'promql.c', 'server.c', 'survey.c'),
  dependencies: [cli_fail, detectors, exporters, libm, libcurl],
  install: true,
  install_dir: get_option('libexecdir') / 'nodelag')
