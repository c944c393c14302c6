/* Messages for the user, to whom this program is a part of nodelag. */
#pragma once

#include <nodelag/alloc.h>

/* Prints one line on stderr. */
void complain(const char *format, ...) PRINTF_LIKE(1, 2);
