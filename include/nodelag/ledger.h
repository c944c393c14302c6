/* Every finding that a job has met, with when and for how long. */
#pragma once

#include <nodelag/job.h>

struct ledger_entry;

/* A zeroed struct is empty. */
struct ledger {
    struct ledger_entry *entries;
    size_t entry_count, entry_capacity;
    struct report coverage; /* has no findings */
    unsigned ticks;
};

/* In seconds from the job's start. A long window is judged again on each tick as it grows. */
struct ledger_times {
    double tick_from, long_from, now;
};

void ledger_record(struct ledger *ledger, const struct report *latest, const struct ledger_times *times);

/* What a finding must have cost to count. */
struct ledger_bar {
    double least_seconds, least_share;
};

/* Fills in the findings and the coverage of a report whose job is already set. */
void ledger_settle(const struct ledger *ledger, struct ledger_bar bar, struct job_report *out);
void ledger_free(struct ledger *ledger);
