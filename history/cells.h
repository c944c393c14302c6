/* Stores each number as its difference from a prediction. Counters of a busy node rise steadily, so that is
 * small. */
#pragma once

#include "bytes.h"

/* What is remembered of one number from sample to sample. All zero is a whole number, 0. */
struct cell {
    uint64_t value, change; /* two's complement, which wraps harmlessly on damaged input */
    enum {
        CELL_WHOLE,
        CELL_ABSENT,
        CELL_OTHER /* `value` has the double's bits */
    } kind;
    bool follows_change;
};

struct cells {
    struct cell *items;
    size_t count, capacity;
};

/* With another count, all begin anew. */
void cells_resize(struct cells *cells, size_t count);
void cells_free(struct cells *cells);

struct cell_writer {
    struct buffer *out;
    uint64_t run;
};
void cell_write(struct cell_writer *writer, struct cell *cell, double value);
void cell_writer_finish(struct cell_writer *writer);

struct cell_reader {
    struct bytes *in;
    uint64_t run;
};
double cell_read(struct cell_reader *reader, struct cell *cell);
