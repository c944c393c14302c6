/* The daemon's log: the journal under systemd, and otherwise stderr. */
#pragma once

#include <nodelag/tracker.h>
#include <syslog.h>

void log_message(int priority, const char *format, ...) PRINTF_LIKE(2, 3);

/* A tracker_notify. */
void log_finding(const struct finding *finding, enum finding_change change, void *context);
