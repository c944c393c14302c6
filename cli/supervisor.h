/*
 * Runs a command as if nodelag were not there, beside a watcher process. The supervisor does nothing that can
 * fail or block once the command runs, and whatever becomes of the watcher, the command goes on.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* The watcher's end of its link with the supervisor. */
struct watcher_link {
    int fd, signal_fd;
    int supervisor;
};

typedef void watcher_main(struct watcher_link *link, void *context);

/*
 * Returns the command's exit status, or dies of the signal that the command died of. The watcher has stderr,
 * and `watcher_fd` unless that is negative.
 */
int supervise(char **command, watcher_main *watcher, void *context, int watcher_fd);

/* Lets the command start. It starts after a second in any case. */
void watcher_ready(struct watcher_link *link);

enum watcher_event {
    WATCHER_TIME_IS_UP,
    WATCHER_COMMAND_ENDED,
    WATCHER_ABANDONED
};
enum watcher_event watcher_wait(struct watcher_link *link, int64_t until_boottime_ns, int *wait_status);
