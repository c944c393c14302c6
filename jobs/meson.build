jobs_uses = [core]
jobs_library = static_library('jobs',
  files(
    'ledger.c', 'membership.c', 'scheduler.c'),
  dependencies: jobs_uses)
jobs = declare_dependency(link_with: jobs_library, dependencies: jobs_uses)
