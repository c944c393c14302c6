/* The settings in force, and where each came from. */
#pragma once

#include <nodelag/detector.h>
#include <nodelag/setting.h>

#define CONFIG_MAX_LINES 10000

enum config_key {
    CONFIG_INTERVAL,
    CONFIG_LISTEN,
    CONFIG_STATE_DIR,
    CONFIG_HOLD_SAMPLES,
    CONFIG_CGROUP_PATTERN,
    CONFIG_LEAST_DELAY,
    CONFIG_LEAST_DELAY_SHARE,
    CONFIG_KEY_COUNT,
};

struct config {
    /* Indexed by config_key. Then come each detector's `enabled` and its thresholds. */
    struct setting_value *values;
    size_t count;
    const struct detector *const *detectors;
};

/* One line, for a person. */
struct config_error {
    char text[1400];
};

/* Every default. `detectors` ends with NULL. */
void config_init(struct config *config, const struct detector *const *detectors);
void config_free(struct config *config);

/* Reads a file, then the conf.d beside it. A NULL path is the installed file, which need not exist. */
int config_load(struct config *config, const char *path, struct config_error *error);

/* Sets a key named by a user; `origin` opens the error message. */
int config_set(struct config *config, const char *section, const char *key, const char *text,
               const char *origin, struct config_error *error);

/* What a command line says about the configuration. NULL is "not given". */
struct config_options {
    const char *path;
    const char *values[CONFIG_KEY_COUNT];
};

/* Defaults, then files, then options. On failure there is nothing to free. */
int config_assemble(struct config *config, const struct detector *const *detectors,
                    const struct config_options *options, struct config_error *error);

bool config_enabled(const struct config *config, const struct detector *detector);
const struct setting_value *config_thresholds(const struct config *config, const struct detector *detector);
