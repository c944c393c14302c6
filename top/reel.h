/* The frames that can be stepped through, oldest first, within a budget of memory. */
#pragma once

#include "frame.h"

/* Set the budget, and zero the rest. A frame keeps its number while others come and go. */
struct reel {
    size_t budget_bytes, bytes;
    struct frame **frames;
    size_t count, capacity;
    int64_t first; /* the number of the oldest */
};

/* Takes over the frame, and drops the oldest to make room. The newest is kept whatever it takes. */
void reel_add(struct reel *reel, struct frame *frame);

/* Takes over the frames of `older`, and puts as many as the budget allows before its own. */
void reel_prepend(struct reel *reel, struct reel *older);
void reel_free(struct reel *reel);

int64_t reel_last(const struct reel *reel);

/* The number of the nearest frame that there is, and that frame. The reel must not be empty. */
int64_t reel_clamp(const struct reel *reel, int64_t number);
const struct frame *reel_at(const struct reel *reel, int64_t number);

/* These stop at the reel's ends. The first goes that far in time, back if negative, and at least one frame.
 */
int64_t reel_skip(const struct reel *reel, int64_t number, double seconds);
/* The nearest frame in that direction, -1 or 1, whose findings differ from those of the frame before it. */
int64_t reel_find_change(const struct reel *reel, int64_t number, int direction);
