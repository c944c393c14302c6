history_uses = [core, zlib]
history_library = static_library('history',
  files(
    'clean_log.c', 'gzip.c'),
  dependencies: history_uses)
history = declare_dependency(link_with: history_library, dependencies: history_uses)
