/* Finding the other programs of this installation or build tree. */
#include "companion.h"

#include "build-config.h"
#include "command.h"
#include <errno.h>
#include <libgen.h>
#include <nodelag/text.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* Beside a copy of nodelag in a folder like /tmp, anyone could have put a program of that name. */
static bool shares_owner(const char *path, uid_t owner)
{
    struct stat file;
    return lstat(path, &file) == 0 && (file.st_uid == owner || file.st_uid == 0);
}

static bool is_there(const char *folder, const char *relative, uid_t owner, char path[PATH_MAX])
{
    text_format(path, PATH_MAX, "%s/%s", folder, relative);
    CLEANUP(alloc_release) char *parent = alloc_string(path);
    return shares_owner(dirname(parent), owner) && shares_owner(path, owner);
}

int companion_find(const struct companion *companion, char path[PATH_MAX])
{
    struct stat file;
    CLEANUP(alloc_release) char *own = realpath("/proc/self/exe", NULL);
    if (own && stat(own, &file) == 0) {
        const char *folder = dirname(own);
        if (is_there(folder, companion->installed, file.st_uid, path) ||
            is_there(folder, companion->built, file.st_uid, path))
            return 0;
    }
    fail("%s is not installed with this nodelag", companion->name);
    return -ENOENT;
}

int companion_become(const struct companion *companion, char **argv)
{
    char path[PATH_MAX];
    if (companion_find(companion, path) < 0)
        return EXIT_TROUBLE;
    argv[0] = path;
    execv(path, argv);
    return fail("cannot run %s: %s", text_escaped(path).text, strerror(errno));
}

const struct companion companion_cleaner = {"nodelag-clean", NODELAG_BIN_TO_SBIN "/nodelag-clean",
                                            "../cleaner/nodelag-clean"};
