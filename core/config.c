/* The table of settings, and setting them by name. */
#include <nodelag/config.h>

#include <assert.h>
#include <ctype.h>
#include <errno.h>
#include <nodelag/text.h>
#include <regex.h>
#include <string.h>

static const char *validate_interval(const char *text, double seconds)
{
    return seconds >= 0.1 && seconds <= 3600 ? NULL : "a time from 100ms to 1h";
}

static const char *validate_listen(const char *text, double number)
{
    struct address address;
    return address_parse(text, &address) == 0 ? NULL
                                              : "HOST:PORT, such as 127.0.0.1:10477, [::1]:10477 or :10477";
}

static const char *validate_directory(const char *text, double number)
{
    if (text[0] == '~')
        return "a full path, since ~ is not expanded";
    return text[0] ? NULL : "the path of a directory";
}

static const char *validate_hold(const char *text, double samples)
{
    return samples >= 1 && samples <= 100000 && samples == (int)samples ? NULL
                                                                        : "a whole number from 1 to 100000";
}

static const char *validate_pattern(const char *text, double number)
{
    static const char expected[] = "an extended regular expression with the job's id in (brackets)";
    regex_t pattern;
    if (!text[0])
        return NULL;
    if (regcomp(&pattern, text, REG_EXTENDED) != 0)
        return expected;
    bool has_group = pattern.re_nsub > 0;
    regfree(&pattern);
    return has_group ? NULL : expected;
}

static const struct general_setting {
    const char *section;
    const char *option;
    struct setting setting;
} general_settings[CONFIG_KEY_COUNT] = {
    [CONFIG_INTERVAL] = {"daemon",
                         "--interval",
                         {"interval", SETTING_DURATION, "5s",
                          "Time between samples. They fall on multiples of it by the wall clock, so that all "
                          "the nodes of a job pause together.",
                          validate_interval}},
    [CONFIG_LISTEN] = {"daemon",
                       "--listen",
                       {"listen", SETTING_TEXT, "127.0.0.1:10477",
                        "Where HTTP is served. It has no authentication, so the default is local; :10477 "
                        "serves every address.",
                        validate_listen}},
    [CONFIG_STATE_DIR] = {"daemon",
                          "--state-dir",
                          {"state_dir", SETTING_TEXT, "/run/nodelag",
                           "The daemon's own directory. The default is in RAM, since many nodes have no "
                           "disk. A change takes a restart.",
                           validate_directory}},
    [CONFIG_HOLD_SAMPLES] = {"daemon",
                             NULL,
                             {"hold_samples", SETTING_NUMBER, "12",
                              "A finding ends after this many samples in a row without it. At the default "
                              "interval that is a minute, so a fault that comes and goes is one finding.",
                              validate_hold}},
    [CONFIG_CGROUP_PATTERN] =
        {"jobs",
         NULL,
         {"cgroup_pattern", SETTING_TEXT, "",
          "Slurm's cgroups are known. For another scheduler, give an extended regular expression for a job's "
          "cgroup path, with the job's id in brackets: ^/pbs_jobs.service/jobid/([^/]+)",
          validate_pattern}},
    [CONFIG_LEAST_DELAY] = {"jobs",
                            NULL,
                            {"least_delay", SETTING_DURATION, "300ms",
                             "A finding that cost a job less than this is negligible. Any program that "
                             "starts beside it can take as much."}},
    [CONFIG_LEAST_DELAY_SHARE] = {"jobs",
                                  NULL,
                                  {"least_delay_share", SETTING_PERCENT, "5%",
                                   "So is one that cost less than this share of the job's time, unless it "
                                   "cost both a minute and 1%. Runs on a healthy node differ by as much."}},
};

static const struct setting enabled_setting = {"enabled", SETTING_SWITCH, "yes", "", NULL};

static void add_default(struct config *config, const char *section, const struct setting *setting)
{
    struct setting_value *value = &config->values[config->count++];
    value->setting = setting;
    text_copy(value->section, sizeof value->section, section);
    const char *expected = setting_assign(value, setting->fallback, NULL);
    assert(!expected);
    (void)expected;
}

void config_init(struct config *config, const struct detector *const *detectors)
{
    size_t count = CONFIG_KEY_COUNT;
    for (const struct detector *const *detector = detectors; *detector; detector++)
        count += 1 + (*detector)->threshold_count;
    *config = (struct config){.values = alloc_zeroed(count * sizeof *config->values), .detectors = detectors};

    for (size_t key = 0; key < CONFIG_KEY_COUNT; key++)
        add_default(config, general_settings[key].section, &general_settings[key].setting);
    for (const struct detector *const *detector = detectors; *detector; detector++) {
        char section[sizeof config->values->section];
        text_format(section, sizeof section, "finding.%s", (*detector)->id);
        add_default(config, section, &enabled_setting);
        for (size_t i = 0; i < (*detector)->threshold_count; i++)
            add_default(config, section, &(*detector)->thresholds[i]);
    }
}

void config_free(struct config *config)
{
    for (size_t i = 0; i < config->count; i++)
        free(config->values[i].origin);
    free(config->values);
    *config = (struct config){0};
}

/* Letter case, outer blanks, and a hyphen for an underscore cannot make a name mean anything else. */
static struct escaped canonical_name(const char *typed)
{
    struct escaped name = text_escaped(typed + strspn(typed, " \t"));
    size_t length = strlen(name.text);
    while (length > 0 && name.text[length - 1] == ' ')
        name.text[--length] = '\0';
    for (char *at = name.text; *at; at++)
        *at = (char)(*at == '-' ? '_' : tolower((unsigned char)*at));
    return name;
}

static void explain_unknown(const struct config *config, const char *section, const char *key,
                            const char *origin, struct config_error *error)
{
    struct nearest near_section = {.typed = section}, near_key = {.typed = key};
    const char *home = NULL;
    size_t homes = 0;
    FOR_EACH_ITEM(const struct setting_value, value, config->values, config->count) {
        nearest_consider(&near_section, value->section);
        if (text_equal(value->section, section))
            nearest_consider(&near_key, value->setting->key);
        if (text_equal(value->setting->key, key) && homes++ == 0)
            home = value->section;
    }

    char *out = error->text;
    size_t size = sizeof error->text;
    if (!section[0])
        text_format(out, size, "%s: '%s' needs a section line above it, such as [%s]", origin, key,
                    home ? home : "daemon");
    else if (!near_key.best)
        text_format(out, size, "%s: unknown section [%s]; did you mean [%s]?", origin, section,
                    near_section.best);
    else if (homes == 1)
        text_format(out, size, "%s: '%s' belongs in [%s], not in [%s]", origin, key, home, section);
    else
        text_format(out, size, "%s: unknown key '%s' in [%s]; did you mean '%s'?", origin, key, section,
                    near_key.best);
}

int config_set(struct config *config, const char *typed_section, const char *typed_key, const char *text,
               const char *origin, struct config_error *error)
{
    struct escaped section = canonical_name(typed_section), key = canonical_name(typed_key);
    FOR_EACH_ITEM(struct setting_value, value, config->values, config->count) {
        if (!text_equal(value->section, section.text) || !text_equal(value->setting->key, key.text))
            continue;
        const char *expected = setting_assign(value, text, origin);
        if (!expected)
            return 0;
        text_format(error->text, sizeof error->text, "%s: %s cannot be '%s'; expected %s", origin, key.text,
                    text_escaped(text).text, expected);
        return -EINVAL;
    }
    explain_unknown(config, section.text, key.text, origin, error);
    return -EINVAL;
}

int config_assemble(struct config *config, const struct detector *const *detectors,
                    const struct config_options *options, struct config_error *error)
{
    struct config assembled;
    config_init(&assembled, detectors);
    int status = config_load(&assembled, options->path, error);
    for (size_t key = 0; status == 0 && key < CONFIG_KEY_COUNT; key++) {
        const struct general_setting *general = &general_settings[key];
        if (options->values[key])
            status = config_set(&assembled, general->section, general->setting.key, options->values[key],
                                general->option, error);
    }
    if (status < 0)
        config_free(&assembled);
    else
        *config = assembled;
    return status;
}

const struct setting_value *config_thresholds(const struct config *config, const struct detector *detector)
{
    const struct setting_value *enabled = &config->values[CONFIG_KEY_COUNT];
    for (const struct detector *const *earlier = config->detectors; *earlier != detector; earlier++)
        enabled += 1 + (*earlier)->threshold_count;
    return enabled + 1;
}

bool config_enabled(const struct config *config, const struct detector *detector)
{
    return config_thresholds(config, detector)[-1].number != 0;
}
