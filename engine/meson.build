engine_uses = [collectors, detectors]
engine_library = static_library('engine',
  files(
    'diagnose.c', 'sampler.c', 'tracker.c', 'worker.c'),
  dependencies: engine_uses)
engine = declare_dependency(link_with: engine_library, dependencies: engine_uses)
