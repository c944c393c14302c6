/* Asks the daemon something, over its control socket. */
#include "ask.h"

#include "command.h"
#include <errno.h>
#include <json-c/json_tokener.h>
#include <nodelag/control.h>
#include <nodelag/text.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/time.h>

#define PATIENCE_SECONDS 5
#define LONGEST_REPLY_BYTES ((size_t)16 << 20)

static int exchange(const char *state_directory, const char *line, struct buffer *reply)
{
    struct sockaddr_un address;
    CLEANUP(fd_release) int directory = control_address(state_directory, &address);
    if (directory < 0)
        return directory;
    const struct timeval patience = {.tv_sec = PATIENCE_SECONDS};
    CLEANUP(fd_release) int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (fd < 0 || setsockopt(fd, SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof patience) < 0 ||
        setsockopt(fd, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof patience) < 0 ||
        connect(fd, (const struct sockaddr *)&address, sizeof address) < 0 ||
        send(fd, line, strlen(line), MSG_NOSIGNAL) < 0)
        return -errno;

    while (reply->length < LONGEST_REPLY_BYTES) {
        ssize_t length = recv(fd, buffer_reserve(reply, 4096), 4096, 0);
        if (length <= 0)
            return length < 0 && reply->length == 0 ? -errno : 0;
        buffer_commit(reply, (size_t)length);
    }
    return -EFBIG;
}

json_object *ask_daemon(const struct config *config, const char *request, const char *job)
{
    CLEANUP(json_release) json_object *question = json_new_document();
    json_add_text(question, "request", request);
    if (job) {
        char id[JOB_ID_SIZE];
        text_sanitize(id, sizeof id, job, strlen(job));
        json_add_text(question, "job", id);
    }
    CLEANUP(buffer_free) struct buffer line = {0}, text = {0};
    buffer_printf(&line, "%s\n", json_text(question));

    const char *directory = config->values[CONFIG_STATE_DIR].text;
    int status = exchange(directory, line.data, &text);
    json_object *reply = status == 0 ? json_tokener_parse(buffer_text(&text)) : NULL;
    char refusal[400];
    json_copy_text(reply, "error", refusal, sizeof refusal);
    if (status == -ENOENT || status == -ECONNREFUSED)
        fail(
            "no nodelagd is running with the state directory %s; 'nodelag run' and 'nodelag check' need none",
            text_escaped(directory).text);
    else if (status < 0)
        fail("cannot ask nodelagd in %s: %s", text_escaped(directory).text,
             status == -EAGAIN ? "it does not answer" : strerror(-status));
    else if (json_get_number(reply, "schema") != JSON_SCHEMA)
        fail("nodelagd's answer makes no sense; is it of another version?");
    else if (refusal[0])
        fail("%s", refusal);
    else
        return reply;
    json_object_put(reply);
    return NULL;
}
