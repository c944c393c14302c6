views_uses = [core, libm]
views_library = static_library('views',
  files(
    'cleanup_text.c', 'job_text.c', 'memory_bars.c', 'reference_text.c', 'report_text.c', 'terminal.c',
    'correlation_text.c', 'strip_plot.c',
    'timeline_text.c'),
  dependencies: views_uses)
views = declare_dependency(link_with: views_library, dependencies: views_uses)
