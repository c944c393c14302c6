nodelagd = executable('nodelagd',
  files(
    'control_server.c', 'daemon.c', 'http.c', 'job_book.c', 'listener.c', 'log.c', 'main.c', 'requests.c',
    'routes.c'),
  dependencies: [engine, exporters, dependency('libsystemd'), dependency('libmicrohttpd')],
  install: true,
  install_dir: get_option('sbindir'))
