/* A timeline as text: sparklines on one time axis, and then what happened in words. */
#include "report_parts.h"

#include <nodelag/moment.h>
#include <nodelag/text.h>
#include <string.h>

#define LABEL_COLUMNS 16
#define PLOT_COLUMNS 44
#define MOST_LISTED 20 /* of each kind, unless it is verbose */

struct axis {
    double from, seconds;
};

static struct axis axis_of(const struct timeline *timeline)
{
    double from = INFINITY, to = 0;
    FOR_EACH_POINT(point, timeline) {
        from = value_min(from, point->unix_seconds);
        to = value_max(to, point->unix_seconds);
    }
    return (struct axis){from, to - from};
}

static int column_of(struct axis axis, double when)
{
    double column = value_or(value_ratio(when - axis.from, axis.seconds), 1) * PLOT_COLUMNS;
    return column < 0 ? 0 : column < PLOT_COLUMNS ? (int)column : PLOT_COLUMNS - 1;
}

/* A column shows the worst that it covers, so that a spike is not averaged away. Returns whether it was all
 * 0. */
static bool write_sparkline(struct terminal *out, const struct timeline *timeline, struct axis axis,
                            size_t index)
{
    static const char *const levels[] = {"▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"};
    const struct gauge *gauge = &gauges[index];
    double columns[PLOT_COLUMNS], least = ABSENT, most = ABSENT;
    for (size_t i = 0; i < PLOT_COLUMNS; i++)
        columns[i] = ABSENT;
    FOR_EACH_POINT(point, timeline) {
        double value = point->values[index];
        least = value_min_known(least, value);
        most = value_max_known(most, value);
        int last = column_of(axis, point->unix_seconds),
            first = column_of(axis, point->unix_seconds - value_or(point->window_seconds, 0));
        for (int i = first < last ? first + (first > 0) : last; i <= last; i++)
            columns[i] = (gauge->low_is_bad ? value_min_known : value_max_known)(columns[i], value);
    }
    if (!(most > 0))
        return most == 0;

    double top = value_max_known(most, gauge->unit == GAUGE_RAM ? timeline->ram_bytes : gauge->least_scale);
    buffer_printf(&out->text, "%-*s", LABEL_COLUMNS, gauge->title);
    for (size_t i = 0; i < PLOT_COLUMNS; i++)
        buffer_add_text(&out->text, value_known(columns[i])
                                        ? levels[(int)(value_max(columns[i], 0) / top * 7 + 0.5)]
                                        : " ");
    buffer_printf(&out->text, " %s %s\n", gauge->low_is_bad ? "min" : "max",
                  gauge_format(gauge, gauge->low_is_bad ? least : most).text);
    return false;
}

/* A later mark in MARKS wins a column. */
#define MARKS " -=|#"

struct band {
    char marks[PLOT_COLUMNS + 1];
};

static void band_mark(struct band *band, struct axis axis, double from, double to, char mark)
{
    if (!band->marks[0])
        memset(band->marks, ' ', PLOT_COLUMNS);
    for (int i = column_of(axis, from); i <= column_of(axis, to); i++)
        if (strchr(MARKS, mark) > strchr(MARKS, band->marks[i]))
            band->marks[i] = mark;
}

static void write_band(struct terminal *out, const char *label, const struct band *band, enum style style,
                       const char *legend)
{
    if (!band->marks[0])
        return;
    buffer_printf(&out->text, "%-*s", LABEL_COLUMNS, label);
    terminal_styled(out, style, band->marks);
    buffer_printf(&out->text, " %s\n", legend);
}

static enum verdict verdict_of(const struct timeline_job *job)
{
    return verdict_named(json_get_text(job->report, "verdict"));
}

/* The daemon holds a finding for a while after its evidence, so only an overlap can be asked for. */
static bool is_recorded_only(const struct timeline *timeline, const struct episode *recorded,
                             const struct config *config)
{
    FOR_EACH_EPISODE(replayed, &timeline->findings)
        if (finding_same(&replayed->finding, &recorded->finding) &&
            replayed->finding.severity >= recorded->finding.severity && replayed->from <= recorded->to &&
            replayed->to >= recorded->from)
            return false;
    return config_enabled(config, recorded->finding.detector);
}

static void write_plots(struct terminal *out, const struct timeline *timeline, const struct config *config)
{
    struct axis axis = axis_of(timeline);
    char zeros[400] = "";
    for (size_t i = 0; i < GAUGE_COUNT; i++)
        if (write_sparkline(out, timeline, axis, i))
            text_append_item(zeros, sizeof zeros, "%s", gauges[i].title);

    struct band findings = {""}, recorded = {""}, jobs = {""}, cleanups = {""};
    FOR_EACH_EPISODE(episode, &timeline->findings)
        band_mark(&findings, axis, episode->from, episode->to,
                  episode->finding.severity == SEVERITY_HARM ? '#' : '-');
    FOR_EACH_EPISODE(episode, &timeline->recorded)
        if (is_recorded_only(timeline, episode, config))
            band_mark(&recorded, axis, episode->from, episode->to,
                      episode->finding.severity == SEVERITY_HARM ? '#' : '-');
    FOR_EACH_TIMED_JOB(job, timeline)
        band_mark(&jobs, axis, job->from, job->to, verdict_of(job) == VERDICT_SLOWED ? '#' : '=');
    FOR_EACH_CLEANUP(cleanup, &timeline->cleanups)
        band_mark(&cleanups, axis, cleanup->started_unix_seconds, cleanup->started_unix_seconds, '|');
    write_band(out, "Findings", &findings, STYLE_RED, "# harm, - risk");
    write_band(out, "Only recorded", &recorded, STYLE_YELLOW, "# harm, - risk");
    write_band(out, "Jobs", &jobs, STYLE_BLUE, "# slowed, = other");
    write_band(out, "Clean-ups", &cleanups, STYLE_GREEN, "| each");

    enum moment_style style = axis.seconds > 12 * 3600 ? MOMENT_DAY : MOMENT_CLOCK;
    buffer_printf(&out->text, "%*s%-*s%*s\n", LABEL_COLUMNS, "", PLOT_COLUMNS / 2,
                  moment_format(axis.from, style).text, PLOT_COLUMNS / 2,
                  moment_format(axis.from + axis.seconds, style).text);
    if (zeros[0])
        terminal_paragraph(out, "\nAlways 0: ", "          ", "%s.", zeros);
}

static void write_heading(struct terminal *out, const char *heading)
{
    buffer_add_text(&out->text, "\n");
    terminal_styled(out, STYLE_BOLD, heading);
    buffer_add_text(&out->text, "\n");
}

static void write_omitted(struct terminal *out, size_t count, size_t most)
{
    if (count > most)
        buffer_printf(&out->text, "\n... and %zu more, which --verbose lists.\n", count - most);
}

static void write_episode(struct terminal *out, const struct episode *episode, bool verbose)
{
    char when[120];
    text_format(
        when, sizeof when, "%s to %s", moment_format(episode->from, MOMENT_EXACT).text,
        moment_format(episode->to, episode->to - episode->from > 12 * 3600 ? MOMENT_EXACT : MOMENT_CLOCK)
            .text);
    write_finding(out, &episode->finding, when, verbose);
}

static void write_episodes(struct terminal *out, const struct timeline *timeline, const struct config *config,
                           size_t most, bool verbose)
{
    size_t count = 0;
    write_heading(out, timeline->findings.count > 0
                           ? "The node's findings, by the settings in force now"
                           : "By the settings in force now, the node had no finding.");
    FOR_EACH_EPISODE(episode, &timeline->findings)
        if (++count <= most)
            write_episode(out, episode, verbose);
    write_omitted(out, count, most);

    count = 0;
    FOR_EACH_EPISODE(episode, &timeline->recorded) {
        if (!is_recorded_only(timeline, episode, config))
            continue;
        if (++count == 1)
            write_heading(out, "Only as recorded at the time");
        if (count <= most)
            write_episode(out, episode, verbose);
    }
    write_omitted(out, count, most);
}

static void write_job(struct terminal *out, const struct timeline_job *job)
{
    struct job_line line = {
        .running = job->is_running, .started_unix_seconds = job->from, .verdict = verdict_of(job)};
    line.seconds = value_or(json_get_number(json_get(job->report, "job", json_type_object), "seconds"),
                            job->to - job->from);
    text_copy(line.id, sizeof line.id, job->id);
    json_object *findings = json_get(job->report, "findings", json_type_array), *finding;
    FOR_EACH_JSON(finding, findings)
        text_append_item(line.findings, sizeof line.findings, "%s",
                         text_escaped(json_get_text(finding, "id")).text);
    view_job_line(out, &line);
    FOR_EACH_JSON(finding, findings) {
        char summary[sizeof((struct finding *)0)->summary];
        json_copy_text(finding, "summary", summary, sizeof summary);
        terminal_paragraph(out, "      ", "      ", "%s.", summary);
    }
}

/* Where there are too many, the slowed ones are those to show. */
static void write_jobs(struct terminal *out, const struct timeline *timeline, size_t most)
{
    size_t slowed = 0, shown = 0, others = 0;
    FOR_EACH_TIMED_JOB(job, timeline)
        slowed += verdict_of(job) == VERDICT_SLOWED;
    if (timeline->job_count > 0) {
        write_heading(out, "Jobs, as recorded");
        view_job_heading(out, true);
    }
    FOR_EACH_TIMED_JOB(job, timeline) {
        if (shown < most && (verdict_of(job) == VERDICT_SLOWED || slowed + ++others <= most)) {
            write_job(out, job);
            shown++;
        }
    }
    write_omitted(out, timeline->job_count, shown);
}

void view_timeline(struct terminal *out, const struct timeline *timeline, const struct config *config,
                   bool verbose)
{
    struct axis axis = axis_of(timeline);
    size_t most = verbose ? SIZE_MAX : MOST_LISTED, count = 0;
    terminal_styled(out, STYLE_BOLD, timeline->host);
    terminal_paragraph(out, ", ", "  ", "%s to %s: %s sample%s.", moment_format(axis.from, MOMENT_EXACT).text,
                       moment_format(axis.from + axis.seconds, MOMENT_EXACT).text,
                       COUNT((double)timeline->point_count), units_plural((double)timeline->point_count));
    buffer_add_text(&out->text, "\n");
    write_plots(out, timeline, config);
    write_episodes(out, timeline, config, most, verbose);
    write_jobs(out, timeline, most);
    if (timeline->cleanups.count > 0)
        write_heading(out, "Clean-ups");
    FOR_EACH_CLEANUP(cleanup, &timeline->cleanups)
        if (++count <= most)
            terminal_paragraph(out, "", "                 ", "%s  %s",
                               moment_format(cleanup->started_unix_seconds, MOMENT_EXACT).text,
                               cleanup_sentence(cleanup).text);
    write_omitted(out, count, most);
}
