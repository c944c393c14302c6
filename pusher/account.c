/* The user that the pusher runs as. */
#include "account.h"

#include <errno.h>
#include <grp.h>
#include <pwd.h>
#include <string.h>
#include <unistd.h>

int account_become_owner(const struct stat *file)
{
    const struct passwd *user = getpwuid(file->st_uid);
    gid_t group = user ? user->pw_gid : file->st_gid;
    if ((user ? initgroups(user->pw_name, group) : setgroups(0, NULL)) < 0 || setgid(group) < 0 ||
        setuid(file->st_uid) < 0)
        return -errno;
    return 0;
}

struct escaped account_explain(int error)
{
    struct escaped why = text_escaped(strerror(error));
    struct passwd entry, *user;
    char room[4096];
    if (error == EACCES && getpwuid_r(geteuid(), &entry, room, sizeof room, &user) == 0 && user)
        text_append(why.text, sizeof why.text, " for the user %s", text_escaped(user->pw_name).text);
    return why;
}
