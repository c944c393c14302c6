/*
 * A small machine's /proc and /sys, in the kernel's formats, with most lines that nodelag ignores left out.
 * CPUs 0, 2 and 3 are online, and 2 and 3 share a core. The NUMA nodes are 0 and 8. One adapter is both
 * mlx5_0 and ib0.
 */
#pragma once

#include "tree.h"

struct kernel_file {
    const char *path;
    size_t readings; /* how many of a sample's numbers come from this file alone */
    const char *text;
};

/* Ends with a NULL path. */
extern const struct kernel_file kernel_files[];

void tree_write_machine(struct tree *t);
