/*
 * Under a launcher every rank starts a `nodelag run`. Those of one node enrol in one meeting folder, and the
 * one that gets its lock watches them all.
 */
#pragma once

#include "meeting.h"
#include <nodelag/launch.h>
#include <nodelag/membership.h>

struct enrolled {
    int rank, pid;
    unsigned long long start_ticks;
    bool has_ended;
};

struct election {
    struct launch launch;
    int lock; /* held by the winner's watcher for as long as it watches */
    struct enrolled *roll;
    size_t count, capacity;
};

enum election_outcome {
    ELECTION_NONE, /* there is no launcher, or no folder: this wrapper watches its own command */
    ELECTION_WON,
    ELECTION_LOST
};

/* Wrappers meet only if they are to write the same files. Unless there is no election, it sets `meeting`. */
enum election_outcome election_hold(struct election *election, const char *report, const char *page,
                                    struct meeting *meeting);

/* The rest is for the winner's watcher. This one makes the ranks that have enrolled since part of the job. */
void election_call_roll(struct election *election, int folder, struct membership *membership);

bool election_lacks_ranks(const struct election *election);
bool election_has_rank(const struct election *election, int rank);
bool election_others_run(struct election *election);
void election_close(struct election *election, int folder);
