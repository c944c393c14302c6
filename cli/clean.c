/* nodelag clean: hands over to nodelag-clean, which is the only program that drops anything. */
#include "companion.h"

static int run(struct arguments *arguments)
{
    struct command_line words = command_line_for(arguments);
    command_line_add(&words, arguments->json ? "--json" : NULL);
    command_line_add(&words, arguments->dry_run ? "--dry-run" : NULL);
    command_line_add(&words, arguments->force ? "--force" : NULL);
    return companion_become(&companion_cleaner, words.list);
}

const struct command command_clean = {
    .name = "clean",
    .synopsis = "[--dry-run] [--force]",
    .summary = "Drop caches, if that would help and no job is on the node",
    .details =
        "It needs root, and acts whatever the configured mode. It deletes no file and ends no process, "
        "but says whose those are. The exit status is 1 if it held back.",
    .options =
        (const struct option_spec[]){
            {"dry-run", NULL, "Only say what would be done; needs no root", ARGUMENT(dry_run), 'n'},
            {"force", NULL, "Act without evidence, and whoever is on the node", ARGUMENT(force)},
            {"root", "DIR", "Read and write this tree instead of the machine", ARGUMENT(roots)},
            {0},
        },
    .run_bare = run,
};
