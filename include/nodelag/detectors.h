/* The detector table. It drives the configuration, `nodelag explain` and docs/findings.md. */
#pragma once

#include <nodelag/detector.h>
#include <nodelag/text.h>
#include <nodelag/units.h>

/* Ends with NULL. */
extern const struct detector *const detectors[];

/* NULL if there is none. detector_nearest() gives the id that was probably meant. */
const struct detector *detector_find(const char *id);
const char *detector_nearest(const char *id);

extern const struct detector detector_cache_bloat, detector_cpu_frequency_low, detector_cpu_steal,
    detector_cpu_thermal_throttle, detector_dentry_bloat, detector_ib_congestion, detector_ib_link_degraded,
    detector_memory_fragmentation, detector_memory_reclaim_stall, detector_nic_drops,
    detector_numa_balancing_overhead, detector_numa_memory_imbalance, detector_pcie_link_degraded,
    detector_slow_clocksource, detector_swapping, detector_tcp_loss_stall, detector_tmpfs_leftover;

/* Reasons that several detectors give. */
#define NO_VMSTAT "/proc/vmstat cannot be read"
#define NO_CPU_TIMES "/proc/stat cannot be read"
#define NO_NUMA_NODES "the kernel lists no NUMA nodes"
#define NO_RDMA_PORTS "there is no InfiniBand or RoCE port"

/* Noise grows with the machine, so some thresholds are given for every 16 CPUs. Never below 1. */
double machine_scale(const struct sample *sample);
