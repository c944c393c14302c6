/* Runs the detectors over a window. */
#include <nodelag/diagnose.h>

#include <nodelag/text.h>

static bool is_symptom(const struct report *report, const struct finding *finding)
{
    FOR_EACH_ITEM(const struct finding, cause, report->findings, report->finding_count)
        if (cause->severity == SEVERITY_HARM &&
            text_is_one_of(finding->detector->id, cause->detector->explains))
            return true;
    return false;
}

/* One cause gives one finding. */
static void drop_symptoms(struct report *report)
{
    for (size_t i = report->finding_count; i-- > 0;)
        if (is_symptom(report, &report->findings[i]))
            report_remove_finding(report, i);
}

void diagnose(const struct window *window, const struct config *config, struct report *report)
{
    const struct kernel_settings *settings = sample_only(&window->after, TABLE_SETTINGS);
    report_clear(report);
    text_copy(report->host, sizeof report->host, settings->hostname[0] ? settings->hostname : UNKNOWN_HOST);
    report->window_seconds =
        value_or(window_seconds(window, TABLE_CPU_TIMES), window_seconds(window, TABLE_MEMORY));

    for (const struct detector *const *detector = config->detectors; *detector; detector++) {
        struct inquiry inquiry = {
            .detector = *detector,
            .window = window,
            .before = &window->before,
            .after = &window->after,
            .thresholds = config_thresholds(config, *detector),
            .report = report,
            .coverage = report_add_coverage(report, &(struct coverage){.detector = *detector}),
        };
        if (config_enabled(config, *detector))
            (*detector)->detect(&inquiry);
        else
            inquiry_unchecked(&inquiry, "it is switched off in the configuration");
    }
    drop_symptoms(report);
    report_sort(report);
}
