/* The handful of quantities that sum a node up for a person, each from a window. */
#pragma once

#include <nodelag/units.h>
#include <nodelag/window.h>

#define GAUGE_COUNT 19

struct gauge {
    const char *name; /* with its unit */
    const char *title;
    enum {
        GAUGE_SHARE,
        GAUGE_RAM, /* bytes, plotted out of all that there is */
        GAUGE_BYTES,
        GAUGE_NUMBER,
        GAUGE_HERTZ
    } unit;
    bool is_rate, low_is_bad;
    double (*read)(const struct window *window); /* may give ABSENT */
    double least_scale; /* what a plot goes up to at least, or a quiet node's noise would look like trouble */
};

extern const struct gauge gauges[GAUGE_COUNT];

struct quantity gauge_format(const struct gauge *gauge, double value);
const struct gauge *gauge_named(const char *name); /* NULL if there is none */

void gauges_read(const struct window *window, double values[GAUGE_COUNT]);

/* Moves running means towards the latest values, which stand for `share` of all the time so far. */
void gauges_blend(double means[GAUGE_COUNT], const double latest[GAUGE_COUNT], double share);
