/* Reads a table of runs, from a spreadsheet or from sacct. */
#include <nodelag/timings.h>

#include "elapsed.h"
#include "headings.h"
#include <errno.h>
#include <nodelag/hostlist.h>
#include <nodelag/text.h>
#include <nodelag/units.h>
#include <nodelag/value.h>
#include <string.h>

#define LONGEST_NAME 255
#define NOT_ENDED (-1)

struct reading {
    struct timings *timings;
    struct headings headings;
    struct elapsed_column times;
    size_t *last_run_of_host, host_capacity; /* counted from 1 */
    struct buffer job_name;
    struct input_error *error;
};

/* Slurm's states, and the words that people write in place of a time. */
static bool find_ending(const char *text, int *ending)
{
    static const struct {
        int ending;
        const char *words[12];
    } endings[] = {
        {RUN_FINISHED, {"COMPLETED", "finished", "done", "ok"}},
        {RUN_KILLED, {"TIMEOUT", "DEADLINE", "killed"}},
        {RUN_STOPPED,
         {"CANCELLED", "FAILED", "NODE_FAIL", "OUT_OF_MEMORY", "PREEMPTED", "BOOT_FAIL", "REQUEUED",
          "SPECIAL_EXIT", "canceled"}},
        {NOT_ENDED,
         {"PENDING", "RUNNING", "SUSPENDED", "RESIZING", "REVOKED", "COMPLETING", "CONFIGURING", "NA", "N/A",
          "#N/A", "-"}},
    };
    size_t length = strcspn(text, " +"); /* "CANCELLED by 1000" */
    for (size_t i = 0; i < ARRAY_LENGTH(endings); i++) {
        for (const char *const *word = endings[i].words; *word; word++) {
            if (strncasecmp(text, *word, length) == 0 && !(*word)[length]) {
                *ending = endings[i].ending;
                return true;
            }
        }
    }
    return false;
}

/* Enough of a cell to find it by. */
static struct escaped excerpt(const char *cell)
{
    struct escaped shown;
    text_escape(shown.text, 60, cell, strlen(cell));
    return shown;
}

static int pick_cells(struct reading *reading, const struct sheet_row *row, const char *cells[COLUMN_COUNT])
{
    const struct headings *headings = &reading->headings;
    size_t name = headings->places[COLUMN_GROUP], surplus = 0;
    /* sacct does not escape a bar in a job's name. */
    if (headings->delimiter == '|' && name != NO_COLUMN && row->count > headings->cell_count)
        surplus = row->count - headings->cell_count;

    for (size_t column = 0; column < COLUMN_COUNT; column++) {
        size_t place = headings->places[column];
        cells[column] = sheet_cell(row, place > name && place != NO_COLUMN ? place + surplus : place);
    }
    if (surplus > 0) {
        buffer_clear(&reading->job_name);
        for (size_t i = 0; i <= surplus; i++)
            buffer_printf(&reading->job_name, "%s%s", i ? "|" : "", row->cells[name + i]);
        cells[COLUMN_GROUP] = buffer_text(&reading->job_name);
    }
    for (size_t i = headings->cell_count + surplus; i < row->count; i++)
        if (row->cells[i][0])
            return input_refuse(reading->error, row->line,
                                "it has %zu cells, and the headings have %zu; put a cell in quotes if it "
                                "holds the delimiter",
                                row->count, headings->cell_count);
    return 0;
}

static int read_outcome(struct reading *reading, const char *const *cells, size_t line, int *ending,
                        double *seconds)
{
    const char *state = cells[COLUMN_STATE], *time = cells[COLUMN_SECONDS];
    *ending = RUN_FINISHED;
    *seconds = ABSENT;
    if (state[0] && !find_ending(state, ending))
        return input_refuse(reading->error, line,
                            "the state cannot be '%s'; expected one of Slurm's, such as COMPLETED or TIMEOUT",
                            excerpt(state).text);
    if (*ending != NOT_ENDED && time[0] && elapsed_parse(&reading->times, time, line, seconds) < 0 &&
        (!find_ending(time, ending) || *ending == RUN_FINISHED))
        return input_refuse(reading->error, line,
                            "the time cannot be '%s'; expected such as 92.1, 1:32, 1-02:03:04 or killed",
                            excerpt(time).text);
    if (!value_known(*seconds) && *ending != RUN_KILLED)
        *ending = NOT_ENDED;
    return 0;
}

static size_t add_name(struct names *names, const char *bytes)
{
    char name[4 * LONGEST_NAME + 1];
    text_escape(name, sizeof name, bytes, strlen(bytes));
    return names_add(names, name);
}

/* Some schedulers list a host once for each of its slots. */
static void place_on_host(const char *name, void *context)
{
    struct reading *reading = context;
    struct timings *timings = reading->timings;
    size_t known = timings->hosts.count, host = add_name(&timings->hosts, name);
    if (host < known && reading->last_run_of_host[host] == timings->run_count + 1)
        return;
    reading->last_run_of_host =
        alloc_grow(reading->last_run_of_host, &reading->host_capacity, host + 1, sizeof(size_t));
    reading->last_run_of_host[host] = timings->run_count + 1;
    timings->placements = alloc_grow(timings->placements, &timings->placement_capacity,
                                     timings->placement_count + 1, sizeof *timings->placements);
    timings->placements[timings->placement_count++] = (uint32_t)host;
}

static int read_hosts(struct reading *reading, const char *list, size_t line, struct timed_run *run)
{
    struct timings *timings = reading->timings;
    run->first_placement = timings->placement_count;
    int status = hostlist_expand(list, TIMINGS_MAX_HOSTS, place_on_host, reading);
    run->host_count = timings->placement_count - run->first_placement;
    if (status == -E2BIG || timings->hosts.count > TIMINGS_MAX_HOSTS)
        return input_refuse(reading->error, line, "there are more hosts than the limit of %s",
                            COUNT(TIMINGS_MAX_HOSTS));
    if (timings->placement_count > TIMINGS_MAX_PLACEMENTS)
        return input_refuse(reading->error, line, "the runs' hosts add up to more than the limit of %s",
                            COUNT(TIMINGS_MAX_PLACEMENTS));
    if (status == -ENAMETOOLONG)
        return input_refuse(reading->error, line, "a host's name is longer than %d bytes", LONGEST_NAME);
    if (status < 0 || strchr(list, '\n'))
        return input_refuse(reading->error, line,
                            "the hosts cannot be '%s'; expected such as n01, 'n01 n02' or n[01-04,07]",
                            excerpt(list).text);
    return run->host_count > 0 ? 0 : input_refuse(reading->error, line, "the run has no host");
}

static int add_run(struct reading *reading, const char *const *cells, size_t line, struct timed_run run)
{
    struct timings *timings = reading->timings;
    if (timings->run_count == TIMINGS_MAX_RUNS)
        return input_refuse(reading->error, line, "there are more runs than the limit of %s",
                            COUNT(TIMINGS_MAX_RUNS));
    if (strlen(cells[COLUMN_JOB]) > LONGEST_NAME)
        return input_refuse(reading->error, line, "the job's id is longer than %d bytes", LONGEST_NAME);
    int status = read_hosts(reading, cells[COLUMN_HOST], line, &run);
    if (status < 0)
        return status;

    run.job = add_name(&timings->jobs, cells[COLUMN_JOB]);
    run.raw_job = cells[COLUMN_RAW_JOB][0] ? add_name(&timings->jobs, cells[COLUMN_RAW_JOB]) : run.job;
    run.group = add_name(&timings->groups, cells[COLUMN_GROUP]);
    timings->runs = alloc_grow(timings->runs, &timings->run_capacity, timings->run_count + 1, sizeof run);
    timings->runs[timings->run_count++] = run;
    return 0;
}

/* Only under Slurm: "4711.7" is a whole job to Grid Engine, as "4711.server" is to PBS. */
static bool is_step(const struct reading *reading, const char *job)
{
    return reading->headings.is_sacct && job[strspn(job, "0123456789_+")] == '.';
}

static bool is_comment(const struct reading *reading, const struct sheet_row *row)
{
    return row->cells[0][0] == '#' && row->count < reading->headings.cell_count;
}

static int read_row(const struct sheet_row *row, void *context)
{
    struct reading *reading = context;
    if (row->line <= reading->headings.line || is_comment(reading, row) ||
        headings_recur(&reading->headings, row))
        return 0;
    const char *cells[COLUMN_COUNT];
    int status = pick_cells(reading, row, cells);
    if (status < 0 || is_step(reading, cells[COLUMN_JOB]))
        return status;
    /* A missing cell would move the others, and a missing group or state would change the run's meaning. */
    for (size_t column = 0; column < COLUMN_COUNT; column++)
        if (reading->headings.places[column] != NO_COLUMN && reading->headings.places[column] >= row->count)
            return input_refuse(reading->error, row->line, "it has %zu cell%s, and the headings have %zu",
                                row->count, units_plural((double)row->count), reading->headings.cell_count);

    int ending;
    double seconds;
    if ((status = read_outcome(reading, cells, row->line, &ending, &seconds)) < 0)
        return status;
    if (ending == NOT_ENDED || strcasecmp(cells[COLUMN_HOST], "None assigned") == 0) {
        reading->timings->untimed_count++;
        return 0;
    }
    return add_run(reading, cells, row->line,
                   (struct timed_run){.seconds = seconds, .ending = (enum run_ending)ending});
}

int timings_parse(const char *text, struct timings *timings, struct input_error *error)
{
    struct reading reading = {.timings = timings, .error = error};
    int status = headings_find(text, &reading.headings, error);
    if (status < 0)
        return status;
    timings->hosts.ignores_case = true;
    timings->groups.ignores_case = !reading.headings.is_sacct;
    timings->resolution_seconds = reading.headings.is_sacct ? 1 : 0;

    status = sheet_read(text, reading.headings.delimiter, read_row, &reading, error);
    free(reading.last_run_of_host);
    buffer_free(&reading.job_name);
    if (status < 0)
        return status;

    const struct decimal_mark *doubt = elapsed_doubt(&reading.times, reading.headings.delimiter == ';');
    if (doubt)
        return input_refuse(
            error, doubt->doubtful_line,
            "'%s' may have decimals or thousands; use one decimal mark, and none for thousands",
            doubt->doubtful_text);
    if (timings->run_count == 0)
        return input_refuse(error, reading.headings.line, "no run that has ended follows the headings");
    return 0;
}

void timings_free(struct timings *timings)
{
    free(timings->runs);
    free(timings->placements);
    names_free(&timings->jobs);
    names_free(&timings->groups);
    names_free(&timings->hosts);
    *timings = (struct timings){0};
}
