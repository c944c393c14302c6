nodelagd = executable('nodelagd',
  files(
    'daemon.c', 'http.c', 'listener.c', 'log.c', 'main.c', 'routes.c'),
  dependencies: [engine, exporters, dependency('libsystemd'), dependency('libmicrohttpd')],
  install: true,
  install_dir: get_option('sbindir'))
