/* Starting nodelag-clean, and waiting for it no longer than a hook may. */
#include "cleaner_call.h"

#include "ask.h"
#include <errno.h>
#include <fcntl.h>
#include <json-c/json_tokener.h>
#include <nodelag/clean_log.h>
#include <nodelag/clock.h>
#include <nodelag/text.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <string.h>
#include <unistd.h>

#define LOOK_EVERY_MS 20

bool cleaner_await(int folder, const struct config *config, int64_t until_ns)
{
    for (double seconds; value_known(seconds = clean_lock_age(folder)); poll(NULL, 0, LOOK_EVERY_MS)) {
        bool is_stuck = seconds >= config->values[CONFIG_STUCK_AFTER].number;
        if (is_stuck || clock_ms_until(until_ns) == 0) {
            fail("a cleaner has been %s for %s; going on without it", is_stuck ? "stuck" : "at work",
                 SECONDS(seconds));
            return false;
        }
    }
    return true;
}

/* In a session of its own, since schedulers kill a hook's process group, and wait for its output to close. */
static int spawn_detached(char **argv, int answer_fd)
{
    posix_spawn_file_actions_t actions;
    posix_spawnattr_t attributes;
    sigset_t none;
    sigemptyset(&none);
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, answer_fd, STDOUT_FILENO);
    posix_spawn_file_actions_adddup2(&actions, answer_fd, STDERR_FILENO);
    posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigmask(&attributes, &none);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSID | POSIX_SPAWN_SETSIGMASK);
    int error = posix_spawn(NULL, argv[0], &actions, &attributes, argv, (char *const[]){NULL});
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&actions);
    return -error;
}

static json_object *call_once(char **argv, int64_t until_ns)
{
    int ends[2] = {-1, -1};
    int status = pipe2(ends, O_CLOEXEC) < 0 ? -errno : spawn_detached(argv, ends[1]);
    fd_release(&ends[1]);
    CLEANUP(buffer_free) struct buffer line = {0};
    if (status == 0)
        status = ask_read_line(ends[0], until_ns, &line);
    fd_release(&ends[0]);

    json_object *answer = status == 0 ? json_tokener_parse(buffer_text(&line)) : NULL;
    if (status == -EAGAIN)
        fail("the cleaner is still at work; going on without it");
    else if (status < 0)
        fail("cannot run the cleaner: %s", strerror(-status));
    else if (!answer)
        fail("the cleaner failed: %.*s", (int)strcspn(buffer_text(&line), "\n"), buffer_text(&line));
    return answer;
}

json_object *cleaner_call(struct command_line *words, int folder, const struct config *config,
                          int64_t until_ns)
{
    char path[PATH_MAX];
    if (companion_find(&companion_cleaner, path) < 0)
        return NULL;
    struct command_line call = *words;
    call.list[0] = path;
    command_line_add(&call, "--json");

    /* Another hook's cleaner can take the lock first, and hold back because our job was still there. */
    while (cleaner_await(folder, config, until_ns)) {
        json_object *answer = call_once(call.list, until_ns);
        if (!text_starts_with(json_get_text(answer, "reason"), CLEANER_IS_BUSY))
            return answer;
        json_object_put(answer);
    }
    return NULL;
}
