/* The daemon's state, shared by its event loop and its routes. */
#pragma once

#include "control_server.h"
#include "http.h"
#include "job_book.h"
#include <nodelag/config.h>
#include <nodelag/membership.h>
#include <nodelag/sampler.h>
#include <nodelag/tracker.h>

struct daemon {
    struct config_options options; /* from the command line, which a reload applies again */
    const char *root;
    struct config config;

    sd_event *event;
    sd_event_source *tick, *worker_done, *worker_deadline, *watchdog;
    struct http *http;
    struct control_server *control;
    int lock_fd;

    struct sampler *sampler;
    struct membership membership;
    struct job_book jobs;
    struct report latest;
    struct tracker tracker;
    bool sampling;                /* between sampler_begin() and sampler_finish() */
    int64_t began_ns, sampled_ns; /* CLOCK_MONOTONIC at the start and the end of the last tick */
    size_t metrics_bytes;
};

/* Takes a daemon with its options, root and configuration set. Logs what goes wrong. */
int daemon_run(struct daemon *daemon);

/* Whether ticks are finishing on time. */
bool daemon_is_healthy(const struct daemon *daemon);

/* An http_handler, whose context is the daemon. */
void routes_serve(const char *path, struct http_reply *reply, void *context);

/* A control_handler, likewise. */
void requests_serve(const char *line, uid_t uid, struct buffer *reply, void *context);
