/* The stat file of a process or a thread. */
#include "process_table.h"

#include <string.h>

#define PF_KTHREAD 0x00200000u
#define POLICY_IDLE 5
#define NICEST 19

static double scan_signed(const char **cursor)
{
    *cursor += strspn(*cursor, " ");
    bool negative = **cursor == '-';
    *cursor += negative;
    double magnitude = scan_number(cursor);
    return negative ? -magnitude : magnitude;
}

static double scan_sum_of_two(const char **cursor)
{
    double first = scan_number(cursor);
    return first + scan_number(cursor);
}

bool task_stat_parse(const char *text, struct task_stat *out)
{
    /* The name may hold anything, brackets and newlines included. */
    const char *open = strchr(text, '('), *close = strrchr(text, ')');
    if (!open || !close || close < open)
        return false;

    struct task_stat stat = {.command = {open + 1, (size_t)(close - open - 1)}};
    const char *cursor = close + 1;
    stat.state = scan_word(&cursor).start[0];
    stat.parent = word_pid(scan_word(&cursor));
    scan_skip(&cursor, 4);
    double flags = scan_number(&cursor);
    stat.is_kernel = flags <= UINT32_MAX && (uint32_t)flags & PF_KTHREAD;
    stat.minor_faults = scan_number(&cursor);
    scan_skip(&cursor, 1);
    stat.major_faults = scan_number(&cursor);
    scan_skip(&cursor, 1);
    stat.cpu_ticks = scan_sum_of_two(&cursor);
    stat.children_ticks = scan_sum_of_two(&cursor);
    scan_skip(&cursor, 1);
    stat.nice = scan_signed(&cursor);
    stat.threads = scan_number(&cursor);
    scan_skip(&cursor, 1);
    stat.start_ticks = scan_number(&cursor);
    scan_skip(&cursor, 1);
    stat.resident_pages = scan_number(&cursor);
    scan_skip(&cursor, 14);
    stat.cpu = scan_number(&cursor);
    if (stat.cpu >= IDSET_LIMIT)
        stat.cpu = ABSENT;
    scan_skip(&cursor, 1);
    if (scan_number(&cursor) == POLICY_IDLE)
        stat.nice = NICEST;

    if (value_known(stat.start_ticks))
        *out = stat;
    return value_known(stat.start_ticks);
}
