/* Messages for the user, to whom this program is a part of nodelag. */
#include "complain.h"

#include <nodelag/text.h>
#include <stdio.h>

void complain(const char *format, ...)
{
    char message[4096];
    va_list arguments;
    va_start(arguments, format);
    text_vformat(message, sizeof message, format, arguments);
    va_end(arguments);
    fprintf(stderr, "nodelag: %s\n", message);
}
