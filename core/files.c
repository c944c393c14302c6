/* Making directories and writing files. */
#include <nodelag/files.h>

#include <errno.h>
#include <nodelag/alloc.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

static int make_directory(int base, const char *path)
{
    return mkdirat(base, path, 0755) == 0 || errno == EEXIST ? 0 : -errno;
}

int files_make_parents(int base, const char *path)
{
    CLEANUP(alloc_release) char *parent = alloc_string(path);
    int status = 0;
    for (char *slash = parent + strspn(parent, "/"); status == 0 && (slash = strchr(slash, '/')); slash++) {
        *slash = '\0';
        status = make_directory(base, parent);
        *slash = '/';
    }
    return status;
}

int files_make_directories(int base, const char *path)
{
    int status = files_make_parents(base, path);
    return status < 0 ? status : make_directory(base, path);
}

int files_write_all(int fd, const char *bytes, size_t length)
{
    while (length > 0) {
        ssize_t written = TEMP_FAILURE_RETRY(write(fd, bytes, length));
        if (written < 0)
            return -errno;
        bytes += written;
        length -= (size_t)written;
    }
    return 0;
}

void files_raise_limit(void)
{
    struct rlimit files;
    if (getrlimit(RLIMIT_NOFILE, &files) == 0) {
        files.rlim_cur = files.rlim_max;
        setrlimit(RLIMIT_NOFILE, &files);
    }
}
