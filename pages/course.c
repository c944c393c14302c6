/* Keeps a node's quantities over any length of time in bounded memory. */
#include "course.h"

#include <string.h>

#define SHORTEST_SLOT_SECONDS 0.0625 /* a power of two, so that the slots' edges are exact */
#define MOST_NUMA_NODES 1024         /* the kernel's own limit */

static void make_absent(double values[SLOT_COUNT])
{
    for (size_t i = 0; i < SLOT_COUNT; i++)
        values[i] = ABSENT;
}

struct course *course_new(void)
{
    struct course *course = alloc_zeroed(sizeof *course);
    course->slot_seconds = SHORTEST_SLOT_SECONDS;
    course->origin = course->first = course->last = ABSENT;
    for (size_t i = 0; i < GAUGE_COUNT; i++)
        make_absent(course->gauges[i]);
    make_absent(course->job_delay);
    return course;
}

void course_release(struct course **course)
{
    if (*course)
        free((*course)->numa);
    free(*course);
    *course = NULL;
}

static void keep_worse(double *kept, double value, bool low_is_bad)
{
    if (isfinite(value))
        *kept = low_is_bad ? value_min_known(*kept, value) : value_max_known(*kept, value);
}

static void join_slot(struct slot *slot, const struct slot *other)
{
    slot->from = slot->samples > 0 ? value_min(slot->from, other->from) : other->from;
    slot->to = slot->samples > 0 ? value_max(slot->to, other->to) : other->to;
    slot->samples += other->samples;
    slot->has_drop |= other->has_drop;
}

static size_t slot_at(const struct course *course, double when)
{
    return (size_t)value_min((when - course->origin) / course->slot_seconds, SLOT_COUNT - 1);
}

static void move_values(double values[SLOT_COUNT], const size_t places[SLOT_COUNT], bool low_is_bad)
{
    double old[SLOT_COUNT];
    memcpy(old, values, sizeof old);
    make_absent(values);
    for (size_t i = 0; i < SLOT_COUNT; i++)
        keep_worse(&values[places[i]], old[i], low_is_bad);
}

/* A clock may have been set back, so the new time can lie on either side. */
static void make_room(struct course *course, double when)
{
    course->first = value_min_known(course->first, when);
    course->last = value_max_known(course->last, when);
    if (when >= course->origin && when < course->origin + course->slot_seconds * SLOT_COUNT)
        return;
    while (course->last - course->first >= course->slot_seconds * (SLOT_COUNT - 1))
        course->slot_seconds *= 2;
    course->origin = floor(course->first / course->slot_seconds) * course->slot_seconds;

    struct slot old[SLOT_COUNT];
    size_t places[SLOT_COUNT] = {0};
    memcpy(old, course->slots, sizeof old);
    memset(course->slots, 0, sizeof old);
    for (size_t i = 0; i < SLOT_COUNT; i++) {
        if (old[i].samples == 0)
            continue;
        places[i] = slot_at(course, old[i].to);
        join_slot(&course->slots[places[i]], &old[i]);
    }
    for (size_t i = 0; i < GAUGE_COUNT; i++)
        move_values(course->gauges[i], places, gauges[i].low_is_bad);
    move_values(course->job_delay, places, false);
    FOR_EACH_ITEM(struct numa_track, track, course->numa, course->numa_count)
        move_values(track->free_bytes, places, true);
}

static struct numa_track *track_of(struct course *course, int id)
{
    FOR_EACH_ITEM(struct numa_track, track, course->numa, course->numa_count)
        if (track->id == id)
            return track;
    if (course->numa_count == MOST_NUMA_NODES)
        return NULL;
    course->numa =
        alloc_grow(course->numa, &course->numa_capacity, course->numa_count + 1, sizeof *course->numa);
    struct numa_track *track = &course->numa[course->numa_count++];
    track->id = id;
    track->total_bytes = 0;
    make_absent(track->free_bytes);
    return track;
}

void course_add_point(const struct timeline_point *point, const struct sample *sample, void *context)
{
    struct course *course = context;
    double when = point->unix_seconds;
    if (!isfinite(when))
        return;
    make_room(course, when);
    size_t place = slot_at(course, when);
    join_slot(&course->slots[place], &(struct slot){when - value_or(point->window_seconds, 0), when, 1});
    for (size_t i = 0; i < GAUGE_COUNT; i++)
        keep_worse(&course->gauges[i][place], point->values[i], gauges[i].low_is_bad);
    FOR_EACH_ROW(struct numa_node, node, sample, TABLE_NUMA_NODES) {
        struct numa_track *track = node->memory.total_bytes > 0 ? track_of(course, node->id) : NULL;
        if (!track)
            continue;
        keep_worse(&track->total_bytes, node->memory.total_bytes, false);
        keep_worse(&track->free_bytes[place], node->memory.free_bytes, true);
    }
}

void course_add_window(struct course *course, double unix_seconds, const struct window *window,
                       const struct workload *job)
{
    if (!isfinite(unix_seconds))
        return;
    struct timeline_point point = {unix_seconds, unix_seconds - course->last};
    gauges_read(window, point.values);
    course_add_point(&point, &window->after, course);

    size_t place = slot_at(course, unix_seconds);
    FOR_EACH_ACTIVITY(activity, job)
        if (activity_is_busy(activity))
            keep_worse(&course->job_delay[place],
                       value_min(value_ratio(activity->wait_seconds, activity->seconds), 1), false);
    const struct vmstat *before = sample_only(&window->before, TABLE_VMSTAT),
                        *after = sample_only(&window->after, TABLE_VMSTAT);
    course->slots[place].has_drop |=
        RISE(before, after, page_cache_drops) > 0 || RISE(before, after, slab_drops) > 0;
}

bool course_is_thinned(const struct course *course)
{
    for (size_t i = 0; i < SLOT_COUNT; i++)
        if (course->slots[i].samples > 1)
            return true;
    return false;
}
