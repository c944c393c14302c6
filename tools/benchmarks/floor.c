/* What no monitor can undercut: reads the files that it is given, once a second, and parses nothing. */
#include <fcntl.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

static void read_whole(int fd)
{
    static char ignored[65536];
    for (off_t at = 0, length; (length = pread(fd, ignored, sizeof ignored, at)) > 0;)
        at += length;
}

int main(int argc, char **argv)
{
    int first = open(argv[1], O_RDONLY), last = first;
    for (int i = 2; i < argc; i++)
        last = open(argv[i], O_RDONLY);
    if (first < 0 || last != first + argc - 2)
        return EXIT_FAILURE;

    struct timespec due;
    for (clock_gettime(CLOCK_MONOTONIC, &due);; due.tv_sec++) {
        clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &due, NULL);
        for (int fd = first; fd <= last; fd++)
            read_whole(fd);
    }
}
