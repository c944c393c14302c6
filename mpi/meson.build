# It is loaded into other people's programs, so it needs the C library alone and takes no instrumentation.
mpi_library = shared_module('nodelag-mpi',
  files('identify.c', 'lookup.c', 'rank.c', 'stopwatch.c', 'wrappers.c'),
  include_directories: includes,
  dependencies: [threads, cc.find_library('dl', required: false)],
  c_args: '-O2',
  gnu_symbol_visibility: 'hidden',
  override_options: ['b_sanitize=none', 'b_coverage=false'],
  install: true, install_dir: get_option('libexecdir') / 'nodelag')
