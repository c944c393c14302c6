/* Stores each number as its difference from a prediction. docs/history.md lists the tokens. */
#include "cells.h"

#include <endian.h>
#include <nodelag/value.h>
#include <string.h>

#define WHOLE_BELOW 0x1p58 /* leaves room for two differences, a sign and the token's own bit */

enum {
    TOKEN_ABSENT = 3,
    TOKEN_DOUBLE = 7
};

void cells_resize(struct cells *cells, size_t count)
{
    if (count == cells->count)
        return;
    cells->items = alloc_grow(cells->items, &cells->capacity, count, sizeof *cells->items);
    cells->count = count;
    if (count > 0)
        memset(cells->items, 0, count * sizeof *cells->items);
}

void cells_free(struct cells *cells)
{
    free(cells->items);
    *cells = (struct cells){0};
}

static uint64_t zigzag(uint64_t difference)
{
    return difference << 1 ^ (0 - (difference >> 63));
}

static uint64_t unzigzag(uint64_t code)
{
    return code >> 1 ^ (0 - (code & 1));
}

static uint64_t predict(const struct cell *cell)
{
    return cell->value + (cell->follows_change ? cell->change : 0);
}

static void advance(struct cell *cell, uint64_t value)
{
    uint64_t change = value - cell->value;
    cell->follows_change = zigzag(change - cell->change) < zigzag(change);
    cell->change = change;
    cell->value = value;
}

static bool is_whole(double value)
{
    return fabs(value) < WHOLE_BELOW && value == (double)(int64_t)value;
}

static uint64_t bits_of(double value)
{
    uint64_t bits;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

static double double_of(uint64_t bits)
{
    double value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

static void restart(struct cell *cell, double value)
{
    *cell = !value_known(value) ? (struct cell){.kind = CELL_ABSENT}
            : is_whole(value)   ? (struct cell){.value = (uint64_t)(int64_t)value}
                                : (struct cell){.value = bits_of(value), .kind = CELL_OTHER};
}

void cell_writer_finish(struct cell_writer *writer)
{
    if (writer->run > 0)
        bytes_put_number(writer->out, writer->run << 2 | 1);
    writer->run = 0;
}

static void put_token(struct cell_writer *writer, uint64_t token)
{
    cell_writer_finish(writer);
    bytes_put_number(writer->out, token);
}

void cell_write(struct cell_writer *writer, struct cell *cell, double value)
{
    if (cell->kind == CELL_WHOLE && is_whole(value)) {
        uint64_t whole = (uint64_t)(int64_t)value, miss = whole - predict(cell);
        if (miss == 0)
            writer->run++;
        else
            put_token(writer, zigzag(miss) << 1);
        advance(cell, whole);
    } else if (value_known(value) ? cell->kind == CELL_OTHER && cell->value == bits_of(value)
                                  : cell->kind == CELL_ABSENT) {
        writer->run++;
    } else {
        put_token(writer, value_known(value) ? TOKEN_DOUBLE : TOKEN_ABSENT);
        if (value_known(value))
            buffer_add(writer->out, (const char *)&(uint64_t){htole64(bits_of(value))}, sizeof(uint64_t));
        restart(cell, value);
    }
}

static void take_exception(struct bytes *in, uint64_t token, struct cell *cell)
{
    uint64_t bits = 0;
    struct bytes raw = bytes_take(in, token == TOKEN_DOUBLE ? sizeof bits : 0);
    memcpy(&bits, raw.at, (size_t)(raw.end - raw.at));
    in->failed |= token != TOKEN_DOUBLE && token != TOKEN_ABSENT;
    double value = double_of(le64toh(bits));
    restart(cell, token == TOKEN_DOUBLE ? value : ABSENT);
}

double cell_read(struct cell_reader *reader, struct cell *cell)
{
    uint64_t token = reader->run > 0 ? 0 : bytes_take_number(reader->in);
    if ((token & 3) == 1) {
        reader->run = token >> 2;
        token = 0;
    }
    reader->run -= reader->run > 0;
    if (token & 1)
        take_exception(reader->in, token, cell);
    else if (cell->kind == CELL_WHOLE)
        advance(cell, predict(cell) + unzigzag(token >> 1));
    return cell->kind == CELL_WHOLE   ? (double)(int64_t)cell->value
           : cell->kind == CELL_OTHER ? double_of(cell->value)
                                      : ABSENT;
}
