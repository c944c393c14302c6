/* The frames that can be stepped through. */
#include "reel.h"

#include <string.h>

static void append(struct reel *reel, struct frame *frame)
{
    reel->frames = alloc_grow(reel->frames, &reel->capacity, reel->count + 1, sizeof(struct frame *));
    reel->frames[reel->count++] = frame;
    reel->bytes += frame->bytes;
}

static void trim(struct reel *reel)
{
    size_t dropped = 0;
    for (; reel->bytes > reel->budget_bytes && dropped + 1 < reel->count; dropped++) {
        reel->bytes -= reel->frames[dropped]->bytes;
        frame_free(reel->frames[dropped]);
    }
    if (dropped == 0)
        return;
    reel->count -= dropped;
    reel->first += (int64_t)dropped;
    memmove(reel->frames, reel->frames + dropped, reel->count * sizeof(struct frame *));
}

void reel_add(struct reel *reel, struct frame *frame)
{
    append(reel, frame);
    trim(reel);
}

void reel_prepend(struct reel *reel, struct reel *older)
{
    size_t kept = 0;
    for (; kept < older->count; kept++) {
        size_t bytes = older->frames[older->count - 1 - kept]->bytes;
        if (reel->bytes + bytes > reel->budget_bytes)
            break;
        reel->bytes += bytes;
    }
    if (kept > 0) {
        older->count -= kept;
        reel->frames = alloc_grow(reel->frames, &reel->capacity, reel->count + kept, sizeof(struct frame *));
        memmove(reel->frames + kept, reel->frames, reel->count * sizeof(struct frame *));
        memcpy(reel->frames, older->frames + older->count, kept * sizeof(struct frame *));
        reel->count += kept;
        reel->first -= (int64_t)kept;
    }
    reel_free(older);
}

void reel_free(struct reel *reel)
{
    for (size_t i = 0; i < reel->count; i++)
        frame_free(reel->frames[i]);
    free(reel->frames);
    *reel = (struct reel){0};
}

int64_t reel_last(const struct reel *reel)
{
    return reel->first + (int64_t)reel->count - 1;
}

int64_t reel_clamp(const struct reel *reel, int64_t number)
{
    return number < reel->first ? reel->first : number > reel_last(reel) ? reel_last(reel) : number;
}

const struct frame *reel_at(const struct reel *reel, int64_t number)
{
    return reel->frames[reel_clamp(reel, number) - reel->first];
}

int64_t reel_skip(const struct reel *reel, int64_t number, double seconds)
{
    int direction = seconds < 0 ? -1 : 1;
    double target = reel_at(reel, number)->unix_seconds + seconds;
    /* Ticks are a few milliseconds late, each by its own amount. */
    const double slack_seconds = 0.05;
    do
        number += direction;
    while (number == reel_clamp(reel, number) &&
           (target - reel_at(reel, number)->unix_seconds) * direction > slack_seconds);
    return reel_clamp(reel, number);
}

int64_t reel_find_change(const struct reel *reel, int64_t number, int direction)
{
    do
        number += direction;
    while (number == reel_clamp(reel, number) &&
           frame_same_findings(reel_at(reel, number - 1), reel_at(reel, number)));
    return reel_clamp(reel, number);
}
