/* Picking numbers and words out of the kernel's text, in place. */
#include <nodelag/scan.h>

#include <nodelag/idset.h>
#include <nodelag/sample.h>
#include <nodelag/units.h>
#include <string.h>

const char *scan_next_line(const char *line)
{
    const char *end = strchr(line, '\n');
    return end && end[1] ? end + 1 : NULL;
}

static bool is_blank(char character)
{
    return character == ' ' || character == '\t' || character == '\r';
}

struct word scan_word(const char **cursor)
{
    const char *start = *cursor;
    while (is_blank(*start))
        start++;
    const char *end = start;
    while ((unsigned char)*end > ' ' || (*end && *end != '\n' && !is_blank(*end)))
        end++;
    *cursor = end;
    return (struct word){start, (size_t)(end - start)};
}

void scan_skip(const char **cursor, unsigned words)
{
    while (words-- > 0)
        scan_word(cursor);
}

bool word_is(struct word word, const char *text)
{
    return strlen(text) == word.length && memcmp(word.start, text, word.length) == 0;
}

static unsigned digit_value(char character)
{
    if (character >= '0' && character <= '9')
        return (unsigned)(character - '0');
    if (character >= 'a' && character <= 'f')
        return (unsigned)(character - 'a' + 10);
    return UINT32_MAX;
}

double word_number(struct word word, unsigned base)
{
    uint64_t number = 0;
    for (size_t i = 0; i < word.length; i++) {
        unsigned digit = digit_value(word.start[i]);
        if (digit >= base || __builtin_mul_overflow(number, base, &number) ||
            __builtin_add_overflow(number, digit, &number))
            return ABSENT;
    }
    return word.length ? (double)number : ABSENT;
}

int word_id(struct word word, const char *prefix)
{
    size_t skipped = strlen(prefix);
    if (word.length < skipped || memcmp(word.start, prefix, skipped) != 0)
        return -1;
    double id = word_number((struct word){word.start + skipped, word.length - skipped}, 10);
    return id < IDSET_LIMIT ? (int)id : -1;
}

int word_pid(struct word word)
{
    double pid = word_number(word, 10);
    return pid <= INT32_MAX ? (int)pid : -1;
}

static double scan_in_base(const char **cursor, unsigned base)
{
    struct word word = scan_word(cursor);
    return **cursor ? word_number(word, base) : ABSENT;
}

double scan_number(const char **cursor)
{
    return scan_in_base(cursor, 10);
}

double scan_hex(const char **cursor)
{
    return scan_in_base(cursor, 16);
}

double scan_decimal(const char **cursor, unsigned places)
{
    struct word word = scan_word(cursor);
    const char *point = memchr(word.start, '.', word.length);
    size_t whole_length = point ? (size_t)(point - word.start) : word.length;
    double number = word_number((struct word){word.start, whole_length}, 10);
    for (size_t at = whole_length + 1; places > 0; at++, places--)
        number = number * 10 + (at < word.length ? word_number((struct word){word.start + at, 1}, 10) : 0);
    return **cursor ? number : ABSENT;
}

const struct scan_key *scan_find_key(const struct scan_key *keys, size_t count, struct word name)
{
    for (const struct scan_key *key = keys; key < keys + count; key++)
        if (key->length == name.length && key->name[0] == name.start[0] &&
            memcmp(key->name, name.start, name.length) == 0)
            return key;
    return NULL;
}

/* Most lines are not wanted, and their first letters show it. Each key has a bit. */
#define SIEVE_LETTERS 4
struct sieve {
    uint32_t with_letter[SIEVE_LETTERS][32], shorter[SIEVE_LETTERS];
};

static struct sieve sieve_of(const struct scan_key *keys, size_t count)
{
    struct sieve sieve = {0};
    FOR_EACH_ITEM(const struct scan_key, key, keys, count)
        for (size_t i = 0; i < SIEVE_LETTERS; i++)
            *(i < key->length ? &sieve.with_letter[i][key->name[i] & 31] : &sieve.shorter[i]) |=
                UINT32_C(1) << (key - keys) % 32;
    return sieve;
}

static bool may_be_key(const struct sieve *sieve, const char *start)
{
    uint32_t left = UINT32_MAX;
    for (size_t i = 0; i < SIEVE_LETTERS && left && start[i]; i++)
        left &= sieve->with_letter[i][start[i] & 31] | sieve->shorter[i];
    return left;
}

void scan_keyed_lines(const char *text, unsigned skipped_words, const struct scan_key *keys, size_t count,
                      void *row)
{
    /* A sum that lacks one of its parts would look like a rise in the next window. */
    uint64_t started_sums = 0;
    double *open_sum = NULL; /* one that the next line may add to */

    const struct sieve sieve = sieve_of(keys, count);
    FOR_EACH_LINE(line, text) {
        scan_skip(&line, skipped_words);
        line += *line == ' ';
        /* The last line is read in any case, since it shows whether the text was cut short. */
        const char *end = may_be_key(&sieve, line) || is_blank(*line) ? NULL : strchr(line, '\n');
        if (end) {
            line = end;
            open_sum = NULL;
            continue;
        }
        const struct scan_key *key = scan_find_key(keys, count, scan_word(&line));
        if (!*line)
            break; /* a key that was cut short can spell another */
        open_sum = key && key->kind == KEY_SUMMED ? row_value(row, key->offset) : NULL;
        if (!key)
            continue;
        double *value = row_value(row, key->offset);
        double number = scan_number(&line) * (key->kind == KEY_KIB ? KIB : 1);
        if (key->kind == KEY_SUMMED) {
            uint64_t sum = UINT64_C(1) << (key->offset / sizeof(double) % 64);
            number += started_sums & sum ? *value : 0;
            started_sums |= sum;
        }
        *value = number;
    }
    if (open_sum)
        *open_sum = ABSENT;
}
