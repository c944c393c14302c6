collectors_uses = [core, libmnl]
collectors_library = static_library('collectors',
  files(
    'cpu_clock.c', 'cpu_times.c', 'cpufreq.c', 'dentries.c', 'infiniband.c', 'load.c', 'meminfo.c',
    'netlink.c', 'nics.c', 'numa.c', 'pcie.c', 'powercap.c', 'pressure.c', 'schedstat.c', 'settings.c',
    'softnet.c', 'sysv_shm.c', 'table.c', 'tcp.c', 'thermal.c', 'tmpfs.c', 'topology.c', 'vmstat.c'),
  dependencies: collectors_uses)
collectors = declare_dependency(link_with: collectors_library, dependencies: collectors_uses)
