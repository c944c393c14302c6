/* The detector table. */
#include <nodelag/detectors.h>

/* Findings of one severity and weight are reported in this order: the costliest and most certain causes
 * first. */
const struct detector *const detectors[] = {
    &detector_shm_backing_file,
    &detector_cpu_quota_throttle,
    &detector_cpu_binding_overlap,
    &detector_cpu_oversubscribed,
    &detector_cpu_stray_process,
    &detector_memory_limit_thrash,
    &detector_filesystem_stall,
    &detector_writeback_stall,
    &detector_mpi_transport_fallback,
    &detector_tcp_loss_stall,
    &detector_swapping,
    &detector_tmpfs_leftover,
    &detector_cache_bloat,
    &detector_dentry_bloat,
    &detector_memory_reclaim_stall,
    &detector_cpu_thermal_throttle,
    &detector_cpu_frequency_low,
    &detector_cpu_steal,
    &detector_cpu_sibling_contention,
    &detector_ib_link_degraded,
    &detector_nic_drops,
    &detector_memory_fragmentation,
    &detector_numa_balancing_overhead,
    &detector_ib_congestion,
    &detector_pcie_link_degraded,
    &detector_numa_memory_imbalance,
    &detector_slow_clocksource,
    NULL,
};

const struct detector *detector_find(const char *id)
{
    return detector_among(detectors, id);
}

const char *detector_nearest(const char *id)
{
    struct nearest nearest = {.typed = id};
    for (const struct detector *const *detector = detectors; *detector; detector++)
        nearest_consider(&nearest, (*detector)->id);
    return nearest.best;
}

double machine_scale(const struct sample *sample)
{
    return value_max(sample_cpu_count(sample) / 16, 1);
}
