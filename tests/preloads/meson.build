# They go in front of the sanitizers' runtime, and so cannot use it themselves.
foreach name : ['count_allocations', 'fast_clock', 'live_bytes', 'scarce_memory']
  shared_module(name, name + '.c', name_prefix: '', override_options: ['b_sanitize=none'],
    dependencies: [threads, cc.find_library('dl', required: false)],
    build_by_default: cmocka.found())
endforeach
