/* What `nodelag correlate` prints: the answer, the runs by group and by slow host, and the factors. */
#include <nodelag/correlation_output.h>

#include "report_parts.h"
#include "strip_plot.h"
#include <nodelag/gauges.h>
#include <nodelag/text.h>
#include <nodelag/units.h>
#include <nodelag/value.h>
#include <string.h>
#include <uniwidth.h>

#define LABEL_COLUMNS 16
#define MOST_ROWS 20
#define MOST_LISTED 5

#define NUMBER(count) COUNT((double)(count))
#define PLURAL(count) units_plural((double)(count))

struct page {
    struct terminal *out;
    const struct correlation *correlation;
    struct strip_scale scale;
    bool verbose;
};

static size_t shown_of(const struct page *page, size_t count, size_t most)
{
    return page->verbose || count < most ? count : most;
}

static void write_rest(const struct page *page, size_t shown, size_t count)
{
    if (shown < count)
        buffer_printf(&page->out->text, "and %s more, which --verbose shows\n", NUMBER(count - shown));
}

/* A long name gets a line of its own: cut short, two could look the same. */
static void write_label(struct terminal *out, const char *name)
{
    int width = u8_strwidth((const uint8_t *)name, "UTF-8");
    if (width > LABEL_COLUMNS)
        terminal_paragraph(out, "", "", "%s", name);
    else
        buffer_add_text(&out->text, name);
    buffer_printf(&out->text, "%*s", width > LABEL_COLUMNS ? LABEL_COLUMNS : LABEL_COLUMNS - width, "");
}

static void write_columns(struct terminal *out, const char *name, const char *first, const char *second)
{
    write_label(out, name);
    buffer_printf(&out->text, " %8s %8s  ", first, second);
}

struct correlation_answer correlation_answer(const struct correlation *correlation)
{
    size_t hosts = correlation->slow_host_count, slow = correlation->slow_count, judged = 0;
    FOR_EACH_ITEM(const struct run_group, group, correlation->groups, correlation->group_count)
        judged += group->unjudged_reason ? 0 : group->run_count;
    struct correlation_answer answer = {VERDICT_UNKNOWN, "Too few runs."};
    if (judged == 0) {
        text_format(answer.detail, sizeof answer.detail,
                    "No group has %d, of which most finished in a measurable time.",
                    CORRELATION_FEWEST_IN_GROUP);
        return answer;
    }
    answer.verdict = hosts > 0 ? VERDICT_SLOWED : slow > 0 ? VERDICT_AT_RISK : VERDICT_CLEAN;
    if (hosts > 0)
        text_format(answer.headline, sizeof answer.headline, "%s slow host%s.", NUMBER(hosts), PLURAL(hosts));
    else
        text_copy(answer.headline, sizeof answer.headline,
                  slow > 0 ? "No host can be singled out." : "No slow host.");
    text_format(answer.detail, sizeof answer.detail, "%s of %s runs took over %g times %s median%s.",
                slow > 0 ? NUMBER(slow) : "None", NUMBER(judged), correlation->threshold,
                correlation->group_count > 1 ? "their group's" : "the",
                slow > 0 && correlation->killed_count > 0 ? ", or were killed" : "");
    return answer;
}

static void write_answer(const struct page *page)
{
    struct correlation_answer answer = correlation_answer(page->correlation);
    text_append(answer.headline, sizeof answer.headline, " ");
    terminal_styled(page->out,
                    answer.verdict == VERDICT_SLOWED  ? STYLE_RED
                    : answer.verdict == VERDICT_CLEAN ? STYLE_GREEN
                                                      : STYLE_YELLOW,
                    answer.headline);
    terminal_paragraph(page->out, "", "", "%s", answer.detail);
}

static void write_omissions(const struct page *page)
{
    size_t stopped = page->correlation->stopped_count, untimed = page->correlation->timings->untimed_count;
    char list[200] = "";
    if (stopped > 0)
        text_append_item(list, sizeof list, "%s run%s that failed or got cancelled without being slow",
                         NUMBER(stopped), PLURAL(stopped));
    if (untimed > 0)
        text_append_item(list, sizeof list, "%s run%s pending, running or without a time", NUMBER(untimed),
                         PLURAL(untimed));
    if (list[0])
        terminal_paragraph(page->out, "", "", "Left out: %s.", list);
}

/* For when not all fit. */
static int compare_interest(const void *left, const void *right)
{
    const struct run_group *a = *(const struct run_group *const *)left,
                           *b = *(const struct run_group *const *)right;
    if (a->slow_count != b->slow_count)
        return a->slow_count > b->slow_count ? -1 : 1;
    if (a->run_count != b->run_count)
        return a->run_count > b->run_count ? -1 : 1;
    return strverscmp(a->name, b->name);
}

const struct run_group **groups_by_interest(const struct correlation *correlation)
{
    size_t count = correlation->group_count;
    const struct run_group **order = alloc_zeroed(count * sizeof(struct run_group *));
    for (size_t i = 0; i < count; i++)
        order[i] = &correlation->groups[i];
    qsort(order, count, sizeof(struct run_group *), compare_interest);
    return order;
}

static void write_groups(const struct page *page)
{
    const struct correlation *correlation = page->correlation;
    const struct timings *timings = correlation->timings;
    size_t count = correlation->group_count, shown = shown_of(page, count, MOST_ROWS);
    CLEANUP(alloc_release) const struct run_group **order = groups_by_interest(correlation);

    /* The last strip takes all that is not shown. */
    CLEANUP(alloc_release) struct strip *strips = alloc_zeroed((shown + 1) * sizeof *strips);
    CLEANUP(alloc_release) size_t *row_of = alloc_zeroed(count * sizeof *row_of);
    for (size_t i = 0; i < count; i++)
        row_of[order[i] - correlation->groups] = i < shown ? i : shown;
    for (size_t i = 0; i < timings->run_count; i++)
        strip_add(&strips[row_of[timings->runs[i].group]], &page->scale, &correlation->runs[i]);

    buffer_add_text(&page->out->text, "\n");
    write_columns(page->out, "Group", "runs", "median");
    strip_draw_axis(page->out, &page->scale);
    for (size_t i = 0; i < shown; i++) {
        const struct run_group *group = order[i];
        char runs[24];
        text_format(runs, sizeof runs, "%zu", group->run_count);
        write_columns(page->out, group->name[0] ? group->name : "(no group)", runs,
                      SECONDS(group->median_seconds));
        if (group->unjudged_reason)
            buffer_printf(&page->out->text, "not judged: %s\n", group->unjudged_reason);
        else
            strip_draw(page->out, &strips[i], &page->scale);
    }
    write_rest(page, shown, count);
}

static void write_hosts(const struct page *page)
{
    const struct correlation *correlation = page->correlation;
    const struct timings *timings = correlation->timings;
    size_t shown = shown_of(page, correlation->slow_host_count, MOST_ROWS);
    if (shown == 0)
        return;
    /* The first strip takes all that is not shown. */
    CLEANUP(alloc_release) struct strip *strips = alloc_zeroed((shown + 1) * sizeof *strips);
    CLEANUP(alloc_release) size_t *row_of = alloc_zeroed(timings->hosts.count * sizeof *row_of);
    for (size_t i = 0; i < shown; i++)
        row_of[correlation->slow_hosts[i].host] = i + 1;
    for (size_t i = 0; i < timings->run_count; i++)
        FOR_EACH_PLACEMENT(host, timings, &timings->runs[i])
            if (row_of[*host] > 0)
                strip_add(&strips[row_of[*host]], &page->scale, &correlation->runs[i]);

    buffer_add_text(&page->out->text, "\n");
    write_columns(page->out, "Slow host", "runs", "slow");
    strip_draw_axis(page->out, &page->scale);
    for (size_t i = 0; i < shown; i++) {
        const struct slow_host *host = &correlation->slow_hosts[i];
        char runs[24], slow[24];
        text_format(runs, sizeof runs, "%zu", host->run_count);
        text_format(slow, sizeof slow, "%zu", host->slow_count);
        write_columns(page->out, host->name, runs, slow);
        strip_draw(page->out, &strips[i + 1], &page->scale);
    }
    write_rest(page, shown, correlation->slow_host_count);
}

static void write_suspects(const struct page *page)
{
    const struct correlation *correlation = page->correlation;
    size_t shown = shown_of(page, correlation->suspects_count, MOST_LISTED);
    if (shown > 0)
        terminal_paragraph(page->out, "\n", "",
                           "These were slow together. Run them apart to tell which it is:");
    FOR_EACH_ITEM(const struct suspects, suspects, correlation->suspects, shown)
        terminal_paragraph(page->out, "  ", "    ", "%s of %s runs on %s", NUMBER(suspects->slow_count),
                           NUMBER(suspects->run_count),
                           hosts_shown(suspects->hosts, page->verbose, &(struct brief_list){0}));
    write_rest(page, shown, correlation->suspects_count);
}

static void write_unexplained(const struct page *page)
{
    const struct correlation *correlation = page->correlation;
    const struct timings *timings = correlation->timings;
    size_t count = correlation->unexplained_count, shown = shown_of(page, count, MOST_LISTED);
    if (count > 0)
        terminal_paragraph(page->out, "\n", "",
                           "%s slow run%s spanned several hosts, of which none stands out:", NUMBER(count),
                           PLURAL(count));
    for (size_t i = 0, left = shown; left > 0; i++) {
        const struct judged_run *run = &correlation->runs[i];
        if (!run->is_unexplained)
            continue;
        terminal_paragraph(page->out, "  ", "    ", "job %s took %s%.1f times the median on %s",
                           timings->jobs.items[timings->runs[i].job], run->is_killed ? "at least " : "",
                           run->ratio, hosts_shown(run->hosts, page->verbose, &(struct brief_list){0}));
        left--;
    }
    write_rest(page, shown, count);
}

static struct quantity format_value(const char *name, double value)
{
    for (size_t i = 0; i < GAUGE_COUNT && value >= 0; i++)
        if (text_equal(gauges[i].name, name))
            return gauge_format(&gauges[i], value);
    const char *unit = strrchr(name, '_');
    if (unit && value >= 0 && text_equal(unit, "_bytes"))
        return units_bytes(value);
    if (unit && value >= 0 && text_equal(unit, "_ratio"))
        return units_percent(value);
    struct quantity shown;
    text_format(shown.text, sizeof shown.text, "%.3g", value);
    return value >= 1000 ? units_count(value) : shown;
}

struct sentences factor_effect(const struct factor *factor)
{
    struct sentences effect = {0};
    if (!value_known(factor->time_ratio))
        return effect;
    bool high_is_slow = factor->time_ratio >= 1;
    if (factor->kind != CANDIDATE_QUANTITY)
        sentences_add(&effect, "The %s run%s with it took %.2f times as long as the %s without.",
                      NUMBER(factor->high_count), PLURAL(factor->high_count), factor->time_ratio,
                      NUMBER(factor->low_count));
    else
        sentences_add(&effect, "Runs at about %s took %.2f times as long as those at about %s.",
                      format_value(factor->name, high_is_slow ? factor->high_value : factor->low_value).text,
                      high_is_slow ? factor->time_ratio : 1 / factor->time_ratio,
                      format_value(factor->name, high_is_slow ? factor->low_value : factor->high_value).text);
    return effect;
}

static void write_factor(struct terminal *out, const struct factor *factor)
{
    buffer_add_text(&out->text, "  ");
    terminal_styled(out, factor->follows ? STYLE_BOLD : STYLE_PLAIN, factor->name);
    terminal_paragraph(out, "  ", "    ", "p = %.2g, correlation %.2f, %s runs", factor->p_value,
                       value_or(factor->correlation, 0), NUMBER(factor->run_count));
    struct sentences effect = factor_effect(factor);
    if (effect.count > 0)
        terminal_paragraph(out, "    ", "    ", "%s", effect.items[0]);
}

struct sentences factors_outcome(const struct correlation *correlation)
{
    struct sentences outcome = {0};
    size_t runs = correlation->reported_count, candidates = correlation->factor_count;
    switch (correlation->outcome) {
    case FACTORS_NO_REPORTS:
        sentences_add(
            &outcome,
            "No run has a report, so causes were not looked for. 'nodelag run --report' writes one.");
        break;
    case FACTORS_TOO_FEW_RUNS:
        sentences_add(&outcome,
                      "There are too few runs to look for causes: it takes %d with a report and another "
                      "such run in their group, and there %s %zu.",
                      CORRELATION_FEWEST_REPORTS, runs == 1 ? "is" : "are", runs);
        break;
    case FACTORS_NONE_FOLLOWS:
        sentences_add(&outcome,
                      "Nothing in the reports of %s runs follows slowness more than chance would have it. "
                      "%s finding%s or quantit%s varied.",
                      NUMBER(runs), candidates > 0 ? NUMBER(candidates) : "No",
                      PLURAL(candidates + !candidates), candidates > 1 ? "ies" : "y");
        break;
    case FACTORS_FOUND:
        sentences_add(&outcome,
                      "What follows slowness, with p corrected for %s candidate%s:", NUMBER(candidates),
                      PLURAL(candidates));
        break;
    }
    return outcome;
}

static void write_factors(const struct page *page)
{
    const struct correlation *correlation = page->correlation;
    size_t following = 0;
    while (following < correlation->factor_count && correlation->factors[following].follows)
        following++;
    size_t shown = page->verbose ? correlation->factor_count : shown_of(page, following, MOST_LISTED);
    struct sentences outcome = factors_outcome(correlation);
    terminal_paragraph(page->out, "\n", "", "%s", outcome.items[0]);
    for (size_t i = 0; i < shown; i++) {
        if (i == following)
            buffer_add_text(&page->out->text, "Within chance:\n");
        write_factor(page->out, &correlation->factors[i]);
    }
    write_rest(page, shown, following);
    if (correlation->unmatched_count > 0)
        terminal_paragraph(page->out, "", "",
                           "%s report%s matched no run, by the job's id or the file's name.",
                           NUMBER(correlation->unmatched_count), PLURAL(correlation->unmatched_count));
}

void view_correlation(struct terminal *out, const struct correlation *correlation, bool verbose)
{
    const struct page page = {out, correlation, strip_scale_for(correlation), verbose};
    write_answer(&page);
    write_omissions(&page);
    write_groups(&page);
    write_hosts(&page);
    strip_draw_legend(out, &page.scale);
    write_suspects(&page);
    write_unexplained(&page);
    write_factors(&page);
}
