/*
 * A preload that fails allocations. The file SCARCE_MEMORY_DIAL holds three counts: how many more are to
 * succeed, how many are then to fail, and how many were asked for.
 */
#include "next.h"

#include <errno.h>
#include <fcntl.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

struct dial {
    _Atomic int64_t to_succeed, to_fail, asked;
};

static struct dial *dial;

__attribute__((constructor)) static void map_dial(void)
{
    const char *path = getenv("SCARCE_MEMORY_DIAL");
    int fd = path ? open(path, O_RDWR | O_CLOEXEC) : -1;
    dial = mmap(NULL, sizeof *dial, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    if (dial == MAP_FAILED)
        abort();
    close(fd);
}

static bool fails(void)
{
    if (!dial)
        return false;
    dial->asked++;
    if (dial->to_fail <= 0 || dial->to_succeed-- > 0)
        return false;
    dial->to_fail--;
    errno = ENOMEM;
    return true;
}

void *malloc(size_t size)
{
    return fails() ? NULL : NEXT(malloc)(size);
}

void *calloc(size_t count, size_t size)
{
    return fails() ? NULL : NEXT(calloc)(count, size);
}

void *realloc(void *memory, size_t size)
{
    return fails() ? NULL : NEXT(realloc)(memory, size);
}

void *reallocarray(void *memory, size_t count, size_t size)
{
    return fails() ? NULL : NEXT(reallocarray)(memory, count, size);
}

char *strdup(const char *text)
{
    return fails() ? NULL : NEXT(strdup)(text);
}
