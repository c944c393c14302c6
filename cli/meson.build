nodelag = executable('nodelag',
  files(
    'ask.c', 'capture.c', 'check.c', 'command.c', 'config.c', 'explain.c', 'jobs.c', 'main.c',
    'metrics.c', 'relay.c', 'report.c', 'run.c', 'supervisor.c'),
  dependencies: [engine, exporters, views],
  install: true)
