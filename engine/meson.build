engine_uses = [collectors, detectors, jobs]
engine_library = static_library('engine',
  files(
    'busy_node.c', 'diagnose.c', 'job_watch.c', 'sampler.c', 'tracker.c', 'worker.c'),
  dependencies: engine_uses)
engine = declare_dependency(link_with: engine_library, dependencies: engine_uses)
