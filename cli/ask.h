/* Asks the daemon something, over its control socket. */
#pragma once

#include <nodelag/json.h>

/* Returns the reply for the caller to put. Without one, or on a refusal, it prints why and returns NULL. */
json_object *ask_daemon(const struct config *config, const char *request, const char *job);
