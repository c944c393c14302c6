/* nodelag run: watches a command, and gives the verdict on it. All of this runs in the watcher process. */
#include "command.h"
#include "preload.h"
#include "supervisor.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <nodelag/clean_log.h>
#include <nodelag/clock.h>
#include <nodelag/detectors.h>
#include <nodelag/files.h>
#include <nodelag/job_watch.h>
#include <nodelag/membership.h>
#include <nodelag/mpi_verdict.h>
#include <nodelag/mpi_watch.h>
#include <nodelag/scan.h>
#include <nodelag/text.h>
#include <nodelag/views.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

/* A window of counts grows for this long before the next begins. */
#define LONGER_WINDOW_NS (4 * NS_PER_SECOND)
/* With very many threads, ticks are spaced out so that they take no more than this part of a CPU. */
#define REST_FACTOR 20
#define LONGEST_INTERVAL_NS (5 * NS_PER_SECOND)
#define MOST_MARKS_IN_A_TICK 100000

struct watcher {
    const struct arguments *arguments;
    const struct config *config;
    int report_fd; /* the caller's descriptor that --report names, or -1 */
    struct membership membership;
    struct sampler *sampler;
    struct sample baseline; /* the start of the longer window */
    struct report node;
    struct job_scratch scratch;
    struct job_watch watch;
    struct meeting meeting;
    struct mpi_watch mpi;
};

static void take_baseline(struct watcher *watcher)
{
    const struct sample *latest = &sampler_window(watcher->sampler)->after;
    for (enum table_id table = 0; table < TABLE_COUNT; table++)
        sample_copy_table(&watcher->baseline, latest, table);
    watcher->baseline.uptime_ns = latest->uptime_ns;
}

static void begin(struct watcher *watcher)
{
    sampler_follow(watcher->sampler, &watcher->membership.scope);
    sampler_take(watcher->sampler, NULL, NULL);
    const struct window *window = sampler_window(watcher->sampler);
    diagnose(window, watcher->config, &watcher->node);
    job_watch_begin(&watcher->watch, watcher->membership.job, window->after.uptime_ns, &window->after,
                    &watcher->node);
    watcher->watch.job.nodes = scheduler_job_nodes();
    watcher->watch.job.uid = getuid();
    watcher->watch.owner_is_fixed = true;
    take_baseline(watcher);
}

static void hear_from_job(struct watcher *watcher, const struct window *latest)
{
    struct job_watch *watch = &watcher->watch;
    struct mark mark;
    for (int i = 0;
         i < MOST_MARKS_IN_A_TICK && meeting_take_mark(&watcher->meeting, latest->after.uptime_ns, &mark);
         i++)
        marks_add(&watch->marks, job_watch_age(watch, (double)mark.boottime_ns / NS_PER_SECOND), mark.label);
    if (!watcher->arguments->mpi)
        return;
    const struct workload *workload = &watcher->scratch.workloads.tick;
    mpi_watch_tick(&watcher->mpi,
                   &(struct mpi_tick){watcher->meeting.folder, watch->began_ns, watch->job.seconds,
                                      tcp_loss_timers(latest, workload), workload});
}

static void tick(struct watcher *watcher)
{
    sampler_take(watcher->sampler, NULL, NULL);
    const struct window *latest = sampler_window(watcher->sampler),
                        longer = {watcher->baseline, latest->after};
    const struct windows windows = {latest, &longer};
    diagnose_node(&windows, watcher->config, &watcher->node);
    job_watch_tick(&watcher->watch, &windows, watcher->config, &watcher->node, &watcher->scratch);
    hear_from_job(watcher, latest);
    if (latest->after.uptime_ns - watcher->baseline.uptime_ns >= LONGER_WINDOW_NS)
        take_baseline(watcher);
}

/* Often at first, since what a thread did after its last sample is lost when it ends, and a job may be short.
 */
static int64_t next_tick_ns(const struct watcher *watcher, int64_t tick_cost_ns)
{
    int64_t now_ns = clock_ns(CLOCK_BOOTTIME), age_ns = now_ns - watcher->watch.began_ns;
    int64_t rest_ns =
        tick_cost_ns < LONGEST_INTERVAL_NS / REST_FACTOR ? tick_cost_ns * REST_FACTOR : LONGEST_INTERVAL_NS;
    /* A slowdown is measured only on ticks that lie wholly inside its finding, and a short one needs some. */
    if (age_ns < (watcher->arguments->mpi ? 30 : 4) * NS_PER_SECOND) {
        int64_t interval_ns = age_ns < NS_PER_SECOND / 2 ? 250 * NS_PER_MS : 500 * NS_PER_MS;
        return now_ns + (rest_ns > interval_ns ? rest_ns : interval_ns);
    }
    /* From then on by the wall clock, so that all of a job's nodes pause together. */
    int64_t interval_ns = age_ns < 30 * NS_PER_SECOND ? NS_PER_SECOND : 2 * NS_PER_SECOND;
    int64_t earliest_ns = rest_ns > interval_ns / 2 ? rest_ns : interval_ns / 2;
    return now_ns + earliest_ns + interval_ns - (clock_ns(CLOCK_REALTIME) + earliest_ns) % interval_ns;
}

/* The number that /dev/stdout, /dev/fd/3 and the like stand for, or a negative one. */
static int descriptor_named(const char *path)
{
    static const char *const standard[] = {"/dev/stdin", "/dev/stdout", "/dev/stderr"};
    for (int fd = 0; fd <= STDERR_FILENO; fd++)
        if (text_equal(path, standard[fd]))
            return fd;
    if (!text_starts_with(path, "/dev/fd/") && !text_starts_with(path, "/proc/self/fd/"))
        return -1;
    const char *number = strrchr(path, '/') + 1;
    return word_pid((struct word){number, strlen(number)});
}

/* A descriptor is not opened again by name: that fails for a socket, and would not move a file's offset. */
static int open_report_file(const struct watcher *watcher)
{
    const char *path = watcher->arguments->report;
    return descriptor_named(path) >= 0 ? dup(watcher->report_fd)
                                       : open(path, O_WRONLY | O_CREAT | O_CLOEXEC | O_TRUNC, 0666);
}

static void write_report_file(const struct watcher *watcher, json_object *document)
{
    const char *path = watcher->arguments->report;
    CLEANUP(buffer_free) struct buffer line = {0};
    buffer_printf(&line, "%s\n", json_text(document));
    int fd = open_report_file(watcher);
    int status = fd < 0 ? -errno : files_write_all(fd, line.data, line.length);
    if (fd >= 0 && close(fd) < 0)
        status = -errno;
    if (status < 0)
        fail("cannot write the report to %s: %s", text_escaped(path).text, strerror(-status));
}

/* The kernel counts drops of all caches, but not the cleaner's gentler tools. */
static void note_logged_cleanups(struct watcher *watcher)
{
    CLEANUP(fd_release)
    int folder = files_open_folder(watcher->config->values[CONFIG_STATE_DIR].text, CLEAN_FOLDER, 0);
    CLEANUP(clean_log_free) struct clean_log log = {0};
    clean_log_read(folder, &log);
    FOR_EACH_CLEANUP(cleanup, &log.cleanups)
        if (cleanup->outcome == OUTCOME_CLEANED)
            marks_note_cleanup(&watcher->watch.marks,
                               job_watch_age(&watcher->watch, cleanup->started_uptime_seconds));
}

static const struct job_report *settle(struct watcher *watcher)
{
    if (watcher->watch.marks.count > 0)
        note_logged_cleanups(watcher);
    struct job_report *report = &watcher->scratch.whole;
    job_watch_report(&watcher->watch, watcher->config, &watcher->scratch);
    if (watcher->arguments->mpi) {
        mpi_watch_end(&watcher->mpi, watcher->meeting.folder);
        mpi_judge(&watcher->mpi.report, &report->report);
        report->mpi = &watcher->mpi.report;
    }
    return report;
}

static void finish(struct watcher *watcher, int wait_status)
{
    struct job *job = &watcher->watch.job;
    job->running = false;
    job->exit_status = WIFEXITED(wait_status) ? WEXITSTATUS(wait_status) : ABSENT;
    job->signal = WIFSIGNALED(wait_status) ? WTERMSIG(wait_status) : ABSENT;
    const struct job_report *report = settle(watcher);
    CLEANUP(json_release) json_object *document = json_of_job_report(report, AUDIENCE_LOCAL);

    CLEANUP(terminal_free) struct terminal out = terminal_for(STDERR_FILENO);
    if (watcher->arguments->json)
        buffer_printf(&out.text, "%s\n", json_text(document));
    else
        view_job_ending(&out, report, watcher->arguments->verbose);
    files_write_all(STDERR_FILENO, out.text.data, out.text.length);
    if (watcher->arguments->report)
        write_report_file(watcher, document);
}

/* With another PID namespace's /proc, the supervisor's number would be some stranger's. */
static bool proc_is_ours(void)
{
    char self[32] = "";
    return readlink("/proc/self", self, sizeof self - 1) > 0 && strtol(self, NULL, 10) == getpid();
}

static void watch(struct watcher_link *link, void *context)
{
    struct watcher *watcher = context;
    files_raise_limit();
    meeting_open(&watcher->meeting);
    int status = sampler_new(SAMPLING_STEADY, &watcher->sampler);
    if (status < 0)
        exit(fail("cannot start a thread: %s", strerror(-status)));
    membership_of_family(&watcher->membership, watcher->config->values[CONFIG_CGROUP_PATTERN].text,
                         proc_is_ours() ? link->supervisor : -1);
    begin(watcher);
    watcher_ready(link);

    enum watcher_event event;
    int wait_status;
    for (int64_t cost_ns = 0, last_cost_ns = 0;
         (event = watcher_wait(link, next_tick_ns(watcher, cost_ns), &wait_status)) == WATCHER_TIME_IS_UP;) {
        int64_t before_ns = clock_ns(CLOCK_PROCESS_CPUTIME_ID);
        tick(watcher);
        /* One costly tick, as when the ranks are first looked into, says nothing of the next. */
        int64_t spent_ns = clock_ns(CLOCK_PROCESS_CPUTIME_ID) - before_ns;
        cost_ns = spent_ns < last_cost_ns ? spent_ns : last_cost_ns;
        last_cost_ns = spent_ns;
    }
    if (event == WATCHER_COMMAND_ENDED) {
        sampler_hurry(watcher->sampler);
        tick(watcher);
        finish(watcher, wait_status);
    }

    meeting_remove(&watcher->meeting);
    mpi_watch_free(&watcher->mpi);
    sampler_free(watcher->sampler);
    membership_free(&watcher->membership);
    sample_free(&watcher->baseline);
    report_free(&watcher->node);
    job_scratch_free(&watcher->scratch);
    job_watch_free(&watcher->watch);
}

static int run(const struct arguments *arguments, const struct config *config)
{
    /* A number that is free now would later be one of our own descriptors. */
    int named_fd = arguments->report ? descriptor_named(arguments->report) : -1;
    struct watcher watcher = {
        .arguments = arguments, .config = config, .report_fd = fcntl(named_fd, F_GETFD) < 0 ? -1 : named_fd};
    watcher.meeting = meeting_make();
    struct mpi_report *mpi = &watcher.mpi.report;
    if (arguments->mpi)
        preload_arrange(&watcher.meeting, mpi->unmeasured_reason, sizeof mpi->unmeasured_reason);
    return supervise(arguments->operands, watch, &watcher, watcher.report_fd);
}

const struct command command_run = {
    .name = "run",
    .synopsis = "[--mpi] [--report FILE] -- COMMAND [ARGUMENT...]",
    .summary = "Run a command, and say whether the node slowed it",
    .details =
        "It needs neither root nor the daemon. The verdict goes to stderr, in one line if the job was clean. "
        "The command's input, output, signals and exit status are as they would be without nodelag.",
    .options =
        (const struct option_spec[]){
            {"mpi", NULL, "Also time each rank's MPI calls, with a preloaded library", ARGUMENT(mpi)},
            {"report", "FILE", "Also write the report to this file, as JSON", ARGUMENT(report)},
            {"verbose", NULL, "Give the full report, even for a clean job", ARGUMENT(verbose), 'v'},
            {0},
        },
    .fewest_operands = 1,
    .most_operands = INT_MAX,
    .wraps_a_command = true,
    .run = run,
};
