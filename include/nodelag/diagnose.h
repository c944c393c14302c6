/* Runs the detectors over a window. Live checks, the daemon and replays all come through here. */
#pragma once

#include <nodelag/config.h>

/* Replaces the report's contents. */
void diagnose(const struct window *window, const struct config *config, struct report *report);
