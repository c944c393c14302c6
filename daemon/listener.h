/* Opens a TCP socket that listens on HOST:PORT. */
#pragma once

#define LISTENER_PAUSE_MS UINT64_C(100) /* after a connection could not be accepted */

struct listener {
    int fd;
    char name[96]; /* as bound, so with the real port where 0 was asked for */
};

/* Logs one line on failure. */
int listener_open(const char *text, struct listener *listener);
