/* The user that the pusher runs as. */
#pragma once

#include <nodelag/text.h>
#include <sys/stat.h>

/* Gives up root for the owner of a file, with that user's groups. Call it before there are threads. */
int account_become_owner(const struct stat *file);

/* As strerror(), but a permission that was denied says to whom. */
struct escaped account_explain(int error);
