/* Draining and resuming a node, through Slurm's scontrol. */
#include "scontrol.h"

#include "ask.h"
#include "child.h"
#include "fail.h"
#include <errno.h>
#include <nodelag/scan.h>
#include <nodelag/text.h>
#include <signal.h>
#include <string.h>

static int read_all(int fd, int64_t until_ns, struct buffer *output)
{
    int status = 0;
    for (size_t had = SIZE_MAX; status == 0 && output->length != had;) {
        had = output->length;
        status = ask_read_line(fd, until_ns, output);
    }
    return status;
}

static int run(const struct slurm_node *node, const char *const *argv, struct buffer *output)
{
    pid_t child;
    CLEANUP(fd_release) int fd = child_start((char *const *)argv, CHILD_ATTACHED, &child);
    int status = fd < 0 ? fd : read_all(fd, node->until_ns, output);
    if (fd >= 0 && status < 0)
        kill(child, SIGKILL);
    int wait_status = fd < 0 ? 0 : child_wait(child);
    if (status == 0 && wait_status == 0)
        return 0;
    fail("%s %s failed%s%s", text_escaped(node->scontrol).text, argv[1], status < 0 ? ": " : "",
         status == -EAGAIN ? "it does not answer"
         : status < 0      ? strerror(-status)
                           : "");
    return status < 0 ? status : -EIO;
}

int scontrol_reason(const struct slurm_node *node, char *reason, size_t size)
{
    CLEANUP(buffer_free) struct buffer output = {0};
    int status = run(node, (const char *[]){node->scontrol, "show", "node", node->name, NULL}, &output);
    reason[0] = '\0';
    FOR_EACH_LINE(line, buffer_text(&output)) {
        line += strspn(line, " ");
        if (!text_starts_with(line, "Reason="))
            continue;
        line += strlen("Reason=");
        text_format(reason, size, "%.*s", (int)strcspn(line, "\n"), line);
        char *signature = strrchr(reason, '[');
        if (signature && signature > reason)
            signature[-1] = '\0';
    }
    return status;
}

static int update(const struct slurm_node *node, const char *state, const char *reason)
{
    CLEANUP(buffer_free) struct buffer name = {0}, why = {0}, output = {0};
    buffer_printf(&name, "NodeName=%s", node->name);
    if (reason)
        buffer_printf(&why, "Reason=%s", reason);
    return run(node, (const char *[]){node->scontrol, "update", name.data, state, why.data, NULL}, &output);
}

int scontrol_drain(const struct slurm_node *node, const char *reason)
{
    return update(node, "State=DRAIN", reason);
}

/* Unlike RESUME, this leaves a node that is also down as it is. */
int scontrol_undrain(const struct slurm_node *node)
{
    return update(node, "State=UNDRAIN", NULL);
}
