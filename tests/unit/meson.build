cmocka = dependency('cmocka', required: get_option('tests'))
if not cmocka.found()
  subdir_done()
endif

unit_uses = [cmocka, libm, engine, exporters, importers, pages, top, views]
unit_support = static_library('unit_support',
  files('archive.c', 'expect.c', 'faults.c', 'harness.c', 'job.c', 'job_faults.c',
    'kernel_files.c', 'machine.c', 'process_files.c', 'readings.c', 'tree.c', 'watching.c'),
  dependencies: unit_uses)

foreach subject : [
  'adapters',
  'clean_log',
  'clean_plan',
  'collect_cgroups',
  'collect_cpu',
  'collect_memory',
  'collect_mounts',
  'collect_network',
  'collect_processes',
  'collect_steadily',
  'config',
  'correlation',
  'cpu',
  'damage',
  'factors',
  'fitness',
  'history_damage',
  'history_ring',
  'history_values',
  'history_versions',
  'hostlist',
  'idset',
  'job_cpu',
  'job_json',
  'job_network',
  'job_properties',
  'job_storage',
  'job_watch',
  'ledger',
  'links',
  'markers',
  'membership',
  'memory',
  'moment',
  'mpi_verdict',
  'mpi_watch',
  'network',
  'pages',
  'properties',
  'rescue',
  'series',
  'spill',
  'statistics',
  'storage',
  'targets',
  'terminal',
  'text',
  'timeline',
  'timings',
  'top',
  'touches',
  'tracker',
  'trend',
  'trust',
  'units',
]
  program = executable('test_' + subject, 'test_' + subject + '.c',
    link_with: unit_support, dependencies: unit_uses)
  # The limit only ends a hang; no test is timed.
  test(subject, program, timeout: 600)
endforeach
