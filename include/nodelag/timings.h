/* A table of runs: how long each took, where, and how it ended. Its texts are escaped. */
#pragma once

#include <nodelag/input.h>
#include <nodelag/names.h>
#include <stdint.h>

#define TIMINGS_MAX_RUNS 1000000
#define TIMINGS_MAX_HOSTS 100000
#define TIMINGS_MAX_PLACEMENTS 10000000 /* the hosts of all runs, added up */

enum run_ending {
    RUN_FINISHED,
    RUN_KILLED,  /* for taking too long */
    RUN_STOPPED, /* cancelled or failed, which may have had nothing to do with its speed */
};

struct timed_run {
    size_t job, raw_job; /* in `jobs`. The second is what an array's task is called on its nodes */
    size_t group;
    double seconds; /* may be absent if it was killed */
    enum run_ending ending;
    size_t first_placement, host_count;
};

struct timings {
    struct timed_run *runs;
    size_t run_count, run_capacity;
    uint32_t *placements; /* in `hosts`, run after run */
    size_t placement_count, placement_capacity;
    struct names jobs, groups, hosts;
    size_t untimed_count;      /* rows that are not in `runs`: pending, running, or without a time */
    double resolution_seconds; /* 0 if it is not known */
};

#define FOR_EACH_PLACEMENT(host, timings, run) \
    for (const uint32_t *host = (timings)->placements + (run)->first_placement, \
                        *host##_end = host + (run)->host_count; \
         host < host##_end; host++)

/* From a spreadsheet or from sacct. `timings` starts zeroed, and must be freed even after a failure. */
int timings_parse(const char *text, struct timings *timings, struct input_error *error);
void timings_free(struct timings *timings);
