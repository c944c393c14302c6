/* What a reader read, and saving it as a tree that --root can replay. */
#include <nodelag/capture.h>

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <nodelag/files.h>
#include <nodelag/text.h>
#include <string.h>
#include <unistd.h>

void capture_add(struct capture *capture, enum capture_kind kind, const char *path, const char *content)
{
    buffer_printf(&capture->entries, "%c%s%c%s%c", kind, path, '\0', content, '\0');
}

void capture_move(struct capture *to, struct capture *from)
{
    buffer_add(&to->entries, buffer_text(&from->entries), from->entries.length);
    buffer_clear(&from->entries);
}

int capture_prepare(const char *directory)
{
    int status = files_make_directories(AT_FDCWD, directory);
    if (status < 0)
        return status;
    DIR *listing = opendir(directory);
    if (!listing)
        return -errno;
    for (const struct dirent *entry; (entry = readdir(listing));)
        if (!text_equal(entry->d_name, ".") && !text_equal(entry->d_name, ".."))
            status = -ENOTEMPTY;
    closedir(listing);
    return status;
}

static int save_file(int root, const char *path, const char *content)
{
    CLEANUP(fd_release)
    int fd = openat(root, path, O_WRONLY | O_CREAT | O_TRUNC | O_NOFOLLOW | O_CLOEXEC, 0666);
    return fd < 0 ? -errno : files_write_all(fd, content, strlen(content));
}

/* The link is relative, so that the tree can be moved. */
static int save_link(int root, const char *path, const char *target)
{
    char relative[PATH_MAX] = "";
    for (const char *slash = path; (slash = strchr(slash, '/')); slash++)
        text_append(relative, sizeof relative, "../");
    text_append(relative, sizeof relative, "%s", target);

    int status = files_make_directories(root, target);
    if (status == 0 && symlinkat(relative, root, path) < 0 && errno != EEXIST)
        return -errno;
    return status;
}

static int save_entry(int root, char kind, const char *path, const char *content)
{
    if (kind == CAPTURE_DIRECTORY)
        return files_make_directories(root, path);
    int status = files_make_parents(root, path);
    if (status < 0)
        return status;
    return kind == CAPTURE_LINK ? save_link(root, path, content) : save_file(root, path, content);
}

int capture_save(const struct capture *capture, const char *directory)
{
    int status = capture_prepare(directory);
    if (status < 0)
        return status;
    CLEANUP(fd_release) int root = open(directory, O_PATH | O_DIRECTORY | O_CLOEXEC);
    if (root < 0)
        return -errno;

    char format[16];
    text_format(format, sizeof format, "%d\n", CAPTURE_FORMAT);
    status = save_entry(root, CAPTURE_FILE, CAPTURE_FORMAT_PATH, format);

    for (size_t at = 0; status == 0 && at < capture->entries.length;) {
        const char *entry = capture->entries.data + at;
        const char *content = entry + strlen(entry) + 1;
        status = save_entry(root, entry[0], entry + 1, content);
        at += strlen(entry) + strlen(content) + 2;
    }
    return status;
}

void capture_free(struct capture *capture)
{
    buffer_free(&capture->entries);
}
