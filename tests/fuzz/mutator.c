/*
 * Mutations that keep the syntax whole. json-c and libcsv are not instrumented, so libFuzzer's own, which
 * make up a third, seldom get past them.
 */
#include "harness.h"

#include <ctype.h>
#include <string.h>

size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t most);
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t most, unsigned seed);

/* clang-format off */
static const char *const numbers[] = {
    "0", "1", "2", "-1", "0.5", "0.001", "100", "255", "1023", "1024", "4095", "4096", "8191", "8192",
    "65536", "1000000", "2147483647", "2147483648", "4294967295", "4294967296", "100000000000",
    "8999999999", "9007199254740993", "9223372036854775807", "9223372036854775808",
    "-9223372036854775808", "18446744073709551615", "99999999999999999999999",
    "1e18", "1e308", "-1e308", "1e-320", "1e999", "NaN",
};
static const char *const values[] = {
    "null", "true", "false", "0", "-1", "\"\"", "[]", "{}", "[null]", "[{}]",
};
static const char *const words[] = {
    "", "\x1b[2J", "\\u001b", "\\u0000", "\\n", "\\ud800", "\xc2\x9b", "\xff", "\xe2\x80\x8b", "\xe6\x97\xa5",
    "\x7f", "%s%n", "\\\\", "\\\"", "\\033", "\t", "\r", " ", "..", "[0-9]", FOREIGN_TAG, FOREIGN_TAG,
};
/* clang-format on */

struct mutation {
    char *text;
    size_t size, most;
    unsigned seed;
    size_t start, end; /* of what is replaced */
};

static size_t below(struct mutation *m, size_t limit)
{
    return (size_t)rand_r(&m->seed) % limit;
}

#define ONE_OF(m, array) (array)[below(m, ARRAY_LENGTH(array))]

/* Selects the next run of such characters. */
static void select_run(struct mutation *m, int (*belongs)(int))
{
    while (m->start < m->size && !belongs((uint8_t)m->text[m->start]))
        m->start++;
    for (m->end = m->start; m->end < m->size && belongs((uint8_t)m->text[m->end]);)
        m->end++;
    while (m->start > 0 && belongs((uint8_t)m->text[m->start - 1]))
        m->start--;
}

/* Selects from the next `opening` up to the one after it. */
static void select_between(struct mutation *m, const char *opening)
{
    const char *first = memmem(m->text + m->start, m->size - m->start, opening, strlen(opening));
    m->start = m->end = first ? (size_t)(first - m->text) : m->size;
    const char *second = first ? memmem(first + 1, m->size - m->start - 1, opening, strlen(opening)) : NULL;
    m->end = second ? (size_t)(second - m->text) : m->size;
}

/* Selects the value in JSON that follows the next `opening`. */
static void select_value(struct mutation *m, const char *opening)
{
    select_between(m, opening);
    m->start += m->start < m->size ? strlen(opening) : 0;
    bool is_quoted = false;
    int depth = 0;
    for (m->end = m->start; m->end < m->size; m->end++) {
        char letter = m->text[m->end];
        is_quoted ^= letter == '"';
        if (!is_quoted && depth == 0 && strchr(",]}\n", letter))
            break;
        depth += is_quoted ? 0 : (letter == '[' || letter == '{') - (letter == ']' || letter == '}');
    }
}

/* From none to many copies of the selection. */
static void repeat(struct mutation *m, const char *separator, struct buffer *out)
{
    static const size_t counts[] = {0, 0, 2, 2, 2, 3, 9, 70, 300};
    for (size_t left = ONE_OF(m, counts); left > 0 && m->size + out->length < m->most; left--) {
        buffer_add(out, m->text + m->start, m->end - m->start);
        buffer_add_text(out, left > 1 ? separator : "");
    }
}

static void choose(struct mutation *m, size_t kind, struct buffer *out)
{
    switch (kind) {
    case 0:
        select_run(m, isalpha);
        buffer_add_text(out, ONE_OF(m, words));
        break;
    case 1:
        select_run(m, isalnum);
        repeat(m, "", out);
        break;
    case 2:
        select_value(m, "[");
        repeat(m, ",", out);
        break;
    case 3:
        select_between(m, "\n");
        repeat(m, "", out);
        break;
    case 4:
        select_between(m, PART_OPENING);
        repeat(m, "", out);
        break;
    case 5:
        select_value(m, "\":");
        buffer_add_text(out, ONE_OF(m, values));
        break;
    default:
        select_run(m, isdigit);
        buffer_add_text(out, ONE_OF(m, numbers));
    }
}

/* A part whose name is changed is mostly lost. */
static bool is_in_heading(const struct mutation *m)
{
    const char *newline = memrchr(m->text, '\n', m->start), *line = newline ? newline + 1 : m->text;
    return line < m->text + m->start && *line == '=';
}

static bool mutate(struct mutation *m, size_t kind)
{
    CLEANUP(buffer_free) struct buffer replacement = {0};
    m->start = below(m, m->size);
    choose(m, kind, &replacement);
    size_t new_size = m->size - (m->end - m->start) + replacement.length;
    if (m->start == m->size || new_size == 0 || new_size > m->most || (is_in_heading(m) && below(m, 8)))
        return false;
    memmove(m->text + m->start + replacement.length, m->text + m->end, m->size - m->end);
    memcpy(m->text + m->start, buffer_text(&replacement), replacement.length);
    m->size = new_size;
    return true;
}

size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t most, unsigned seed)
{
    struct mutation m = {(char *)data, size, most, seed};
    size_t kind = below(&m, 10);
    bool has_changed = false;
    /* A run takes milliseconds, so values are changed several at a time. */
    if (size > 0 && below(&m, 3))
        for (size_t left = kind == 0 || kind >= 5 ? 1 + below(&m, 1 + size / 256) : 1; left > 0; left--)
            has_changed |= mutate(&m, kind);
    return has_changed ? m.size : LLVMFuzzerMutate(data, size, most);
}
