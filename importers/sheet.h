/* Delimited text as rows of cells, each row with the line on which it begins. */
#pragma once

#include <nodelag/input.h>

#define SHEET_MAX_COLUMNS 1024

struct sheet_row {
    size_t line;
    const char *cells[SHEET_MAX_COLUMNS];
    size_t count;
};

/* Empty rows are passed over. It stops at the first result of `visit` that is not 0, and returns that. */
typedef int sheet_visit(const struct sheet_row *row, void *context);
int sheet_read(const char *text, char delimiter, sheet_visit *visit, void *context,
               struct input_error *error);

/* "" for a column that the row does not reach. */
const char *sheet_cell(const struct sheet_row *row, size_t column);
