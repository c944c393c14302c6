cmocka = dependency('cmocka', required: get_option('tests'))
if not cmocka.found()
  subdir_done()
endif

unit_uses = [cmocka, engine, views, cc.find_library('m')]
unit_support = static_library('unit_support',
  files('expect.c', 'faults.c', 'harness.c', 'job.c', 'job_faults.c',
    'kernel_files.c', 'machine.c', 'readings.c', 'tree.c'),
  dependencies: unit_uses)

foreach subject : [
  'collect_cpu',
  'collect_memory',
  'collect_network',
  'config',
  'cpu',
  'damage',
  'idset',
  'links',
  'memory',
  'network',
  'properties',
  'series',
  'spill',
  'terminal',
  'text',
  'tracker',
  'units',
]
  program = executable('test_' + subject, 'test_' + subject + '.c',
    link_with: unit_support, dependencies: unit_uses)
  # The limit only ends a hang; no test is timed.
  test(subject, program, timeout: 600)
endforeach
