/* STATE_DIR/push/NAME.json: how far one target has got, and its counters. */
#pragma once

#include <nodelag/rows.h>

#define CURSOR_FOLDER "push"
#define CURSOR_FORMAT 1

struct cursor {
    double target_format; /* an enum push_format */
    double file, records; /* the ring's position after the last that was sent or given up */
    double sequence;      /* of that one; absent before the first */
    double
        newest_unix_ms; /* the latest time that was ever sent, which after a step of the clock lies ahead */
    double in_flight;   /* how many after it are in a request that may have arrived */
    struct push_target counts;
};

/* A missing or damaged one reads as new, with -ENOENT. A newer one does too, with -EPROTO. */
int cursor_load(int folder, const char *name, struct cursor *cursor);
int cursor_save(int folder, const struct cursor *cursor);
