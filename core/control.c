/* Where the daemon's control socket is. */
#include <nodelag/control.h>

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <nodelag/text.h>
#include <sys/socket.h>

int control_address(const char *state_directory, struct sockaddr_un *address)
{
    char path[PATH_MAX];
    text_format(path, sizeof path, "%s/" CONTROL_DIRECTORY, state_directory);
    int directory = open(path, O_PATH | O_DIRECTORY | O_CLOEXEC);
    if (directory < 0)
        return -errno;
    *address = (struct sockaddr_un){.sun_family = AF_UNIX};
    text_format(address->sun_path, sizeof address->sun_path, "/proc/self/fd/%d/" CONTROL_SOCKET, directory);
    return directory;
}
