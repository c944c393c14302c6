nodelag = executable('nodelag',
  files(
    'ask.c', 'capture.c', 'check.c', 'clean.c', 'cleaner_call.c', 'command.c', 'companion.c', 'config.c',
    'correlate.c', 'explain.c', 'guard.c', 'history.c', 'hook.c', 'hook_health.c', 'hook_job.c',
    'hook_verdict.c', 'jobs.c', 'local_reports.c', 'main.c', 'mark.c', 'meeting.c', 'metrics.c',
    'preload.c', 'push.c', 'relay.c', 'report.c', 'run.c', 'scontrol.c', 'supervisor.c',
    'timeline_events.c'),
  dependencies: [engine, exporters, importers, views],
  install: true)
