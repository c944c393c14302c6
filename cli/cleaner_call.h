/* Starting nodelag-clean, and waiting for it no longer than a hook may. */
#pragma once

#include "command.h"

struct cleaner_words {
    char *list[24]; /* the first is for the program's path, and NULL follows the last */
    size_t count;
};

/* With the options that say where things are. */
struct cleaner_words cleaner_words_for(const struct arguments *arguments);

/* These leave out a NULL word, and an option with a NULL value. */
void cleaner_words_add(struct cleaner_words *words, const char *word);
void cleaner_words_option(struct cleaner_words *words, const char *option, const char *value);

/* Waits for any cleaner that is at work. Returns false, and says why, if one is still there at `until_ns`. */
bool cleaner_await(int folder, const struct config *config, int64_t until_ns);

/* Waits its turn and runs a detached cleaner. Returns its answer for the caller to put, or says why not. */
json_object *cleaner_call(struct cleaner_words *words, int folder, const struct config *config,
                          int64_t until_ns);
