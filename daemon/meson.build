nodelagd = executable('nodelagd',
  files(
    'allowance.c',
    'chronicle.c', 'clean_watch.c', 'control_server.c', 'daemon.c', 'hooked.c', 'http.c', 'job_book.c',
    'job_record.c', 'job_store.c', 'listener.c', 'log.c', 'main.c', 'mark_desk.c', 'marks_record.c',
    'requests.c', 'routes.c'),
  dependencies: [engine, exporters, views, libsystemd, libmicrohttpd],
  install: true,
  install_dir: get_option('sbindir'))
