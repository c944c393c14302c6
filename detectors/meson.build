detectors_uses = [core]
detectors_library = static_library('detectors',
  files(
    'cache_bloat.c', 'cpu_frequency_low.c', 'cpu_steal.c', 'cpu_thermal_throttle.c', 'dentry_bloat.c',
    'ib_congestion.c', 'ib_link_degraded.c', 'memory_fragmentation.c', 'memory_reclaim_stall.c',
    'nic_drops.c', 'numa_balancing_overhead.c', 'numa_memory_imbalance.c', 'pcie_link_degraded.c',
    'slow_clocksource.c', 'spill.c', 'swapping.c', 'table.c', 'tcp_loss_stall.c', 'tmpfs_leftover.c'),
  dependencies: detectors_uses)
detectors = declare_dependency(link_with: detectors_library, dependencies: detectors_uses)
