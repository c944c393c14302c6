core_uses = [threads, inih, libunistring]
core_library = static_library('core',
  files(
    'alloc.c', 'buffer.c', 'capture.c', 'config.c', 'config_file.c', 'control.c', 'files.c', 'idset.c',
    'inquiry.c', 'job.c', 'metrics.c', 'mounts.c', 'options.c', 'reader.c', 'report.c', 'sample.c',
    'scan.c', 'series.c', 'setting.c', 'text.c', 'units.c', 'window.c', 'workload.c'),
  include_directories: includes, dependencies: core_uses)
core = declare_dependency(link_with: core_library, include_directories: includes, dependencies: core_uses)
