/* Draining and resuming a node, through Slurm's scontrol. Each prints what goes wrong. */
#pragma once

#include <stddef.h>
#include <stdint.h>

struct slurm_node {
    const char *scontrol, *name;
    int64_t until_ns; /* by CLOCK_MONOTONIC */
};

/* Without who gave it and when. It is empty for a node in service. */
int scontrol_reason(const struct slurm_node *node, char *reason, size_t size);
int scontrol_drain(const struct slurm_node *node, const char *reason);
int scontrol_undrain(const struct slurm_node *node);
