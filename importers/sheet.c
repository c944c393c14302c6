/* Delimited text as rows of cells, over libcsv. */
#include "sheet.h"

#include <csv.h>
#include <nodelag/text.h>
#include <string.h>

#define LONGEST_ROW_BYTES ((size_t)1 << 20)
#define NO_BREAK_SPACE "\xc2\xa0"

struct reading {
    struct sheet_row row; /* its line is 0 between rows */
    struct buffer cells;  /* each ends with a NUL */
    sheet_visit *visit;
    void *context;
    int status;
    struct input_error *error;
};

const char *sheet_cell(const struct sheet_row *row, size_t column)
{
    return column < row->count ? row->cells[column] : "";
}

static size_t blank_length(const char *at, size_t length)
{
    if (length >= 2 && memcmp(at, NO_BREAK_SPACE, 2) == 0)
        return 2;
    return length > 0 && (*at == ' ' || *at == '\t');
}

/* libcsv leaves the blanks inside quotes, and those that come with text pasted from a web page. */
static void take_cell(void *bytes, size_t length, void *context)
{
    struct reading *reading = context;
    const char *cell = bytes;
    size_t start = 0, end = 0;
    for (size_t at = 0, blank; at < length; at += blank ? blank : 1) {
        blank = blank_length(cell + at, length - at);
        start = blank || end ? start : at;
        end = blank ? end : at + 1;
    }
    buffer_add(&reading->cells, end ? cell + start : "", end - start);
    buffer_add(&reading->cells, "", 1);
    reading->row.count++;
}

static void take_row(int terminator, void *context)
{
    struct reading *reading = context;
    struct sheet_row *row = &reading->row;
    if (reading->status == 0 && reading->cells.length > row->count) {
        const char *cell = reading->cells.data;
        for (size_t i = 0; i < row->count && i < SHEET_MAX_COLUMNS; i++, cell += strlen(cell) + 1)
            row->cells[i] = cell;
        reading->status = row->count <= SHEET_MAX_COLUMNS
                              ? reading->visit(row, reading->context)
                              : input_refuse(reading->error, row->line,
                                             "it has more than the limit of %d columns", SHEET_MAX_COLUMNS);
    }
    row->line = row->count = 0;
    buffer_clear(&reading->cells);
}

/* By default a tab is a blank, which would swallow an empty cell. */
static int is_space(unsigned char character)
{
    return character == ' ';
}

int sheet_read(const char *text, char delimiter, sheet_visit *visit, void *context, struct input_error *error)
{
    struct reading reading = {.visit = visit, .context = context, .error = error};
    CLEANUP(csv_free) struct csv_parser parser;
    csv_init(&parser, CSV_REPALL_NL);
    csv_set_delim(&parser, (unsigned char)delimiter);
    csv_set_space_func(&parser, is_space);
    csv_set_blk_size(&parser, 65536);
    if (delimiter == '|') /* sacct quotes nothing, and a job's name may begin with a quote */
        csv_set_quote(&parser, '\0');

    /* A line at a time, since libcsv does not count them. */
    const char *row_start = text;
    for (size_t line = 1; *text && reading.status == 0; line++) {
        size_t length = strcspn(text, "\r\n");
        if (reading.row.line == 0) {
            reading.row.line = line;
            row_start = text;
        }
        if ((size_t)(text - row_start) + length > LONGEST_ROW_BYTES) {
            reading.status = input_refuse(error, reading.row.line, "%s",
                                          text == row_start ? "it is longer than the limit of 1 MiB"
                                                            : "a quote is never closed");
        } else if (csv_parse(&parser, text, length, take_cell, take_row, &reading) != length ||
                   csv_parse(&parser, "\n", 1, take_cell, take_row, &reading) != 1) {
            reading.status = input_refuse(error, line, "%s", csv_strerror(csv_error(&parser)));
        }
        text += length;
        text += text_starts_with(text, "\r\n") ? 2 : *text != '\0';
    }
    if (reading.status == 0 && reading.row.line > 0)
        reading.status = input_refuse(error, reading.row.line, "a quote is never closed");
    buffer_free(&reading.cells);
    return reading.status;
}
