/* Finds the headings of a table of timings, and with them its delimiter and its columns. */
#pragma once

#include "sheet.h"
#include <stdbool.h>

enum column {
    COLUMN_JOB,
    COLUMN_SECONDS,
    COLUMN_HOST,
    COLUMN_GROUP, /* the first that is optional */
    COLUMN_STATE,
    COLUMN_RAW_JOB,
    COLUMN_COUNT
};

#define NO_COLUMN ((size_t)-1)

struct headings {
    char delimiter;
    size_t line, cell_count;
    size_t places[COLUMN_COUNT];
    bool is_sacct;
};

int headings_find(const char *text, struct headings *headings, struct input_error *error);

/* Tables that were joined have them more than once. */
bool headings_recur(const struct headings *headings, const struct sheet_row *row);
