/* Finding the other programs of this installation or build tree. */
#pragma once

#include <limits.h>

struct companion {
    const char *name;
    const char *installed, *built; /* relative to the folder that nodelag is in */
};

extern const struct companion companion_cleaner;

/* Both print what goes wrong. The second sets argv[0], and returns only on a failure, with an exit status. */
int companion_find(const struct companion *companion, char path[PATH_MAX]);
int companion_become(const struct companion *companion, char **argv);
