nodelag = executable('nodelag',
  files(
    'capture.c', 'check.c', 'command.c', 'config.c', 'explain.c', 'main.c', 'metrics.c'),
  dependencies: [engine, exporters, views],
  install: true)
