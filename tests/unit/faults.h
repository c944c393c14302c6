/* One fault for each detector, staged on the default machine, mostly with figures from real staged faults. */
#pragma once

#include "expect.h"

struct fault {
    const char *id;
    void (*stage)(struct machine *m);
};

/* Ends with a NULL id. test_properties.c runs over it, and fails if a detector has no row. */
extern const struct fault faults[];

/* Parts of a spill. What fills a node comes out of its free memory; pages that wanted one node get the other.
 */
void fill_with_cache(struct machine *m, int node, double bytes);
void fill_with_tmpfs(struct machine *m, int node, double bytes);
void spill_cache_pages(struct machine *m, int wanted_node, double pages);
void spill_process_pages(struct machine *m, int wanted_node, double pages);

void stage_cache_spill(struct machine *m);
void stage_tmpfs_spill(struct machine *m);
void stage_negative_dentries(struct machine *m); /* makes it a machine of 16 GiB */
void stage_direct_reclaim(struct machine *m);
void stage_compaction_stalls(struct machine *m);
void stage_swap_in(struct machine *m);
void stage_hint_faults(struct machine *m);
void stage_missing_module(struct machine *m);
void stage_steal(struct machine *m);
void stage_hot_package(struct machine *m);
void stage_slow_cpu(struct machine *m);
void stage_hpet(struct machine *m);
void stage_tail_loss(struct machine *m);
void stage_ring_overrun(struct machine *m);
void stage_symbol_errors(struct machine *m);
void stage_fabric_wait(struct machine *m);
void stage_narrow_link(struct machine *m);
