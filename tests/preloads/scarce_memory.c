/*
 * A preload under which memory runs out. The file SCARCE_MEMORY_DIAL counts the allocations, and names the
 * first that is to fail. From then on all of that size or more fail too, while smaller ones still find room.
 */
#include "next.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

struct dial {
    _Atomic int64_t asked, first_to_fail, failing_bytes; /* the last two are 0 while all is well */
};

static struct dial *dial;
static _Thread_local bool is_spared __attribute__((tls_model("initial-exec")));

__attribute__((constructor)) static void map_dial(void)
{
    const char *path = getenv("SCARCE_MEMORY_DIAL");
    int fd = path ? open(path, O_RDWR | O_CLOEXEC) : -1;
    dial = mmap(NULL, sizeof *dial, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    if (dial == MAP_FAILED)
        abort();
    close(fd);
}

static bool fails(size_t size)
{
    if (!dial || is_spared)
        return false;
    if (++dial->asked == dial->first_to_fail)
        dial->failing_bytes = (int64_t)size;
    int64_t failing_bytes = dial->failing_bytes;
    if (failing_bytes == 0 || size < (size_t)failing_bytes)
        return false;
    errno = ENOMEM;
    return true;
}

/* ASan calls this as a thread starts, and dies if it fails. */
int pthread_getattr_np(pthread_t thread, pthread_attr_t *attributes)
{
    is_spared = true;
    int error = NEXT(pthread_getattr_np)(thread, attributes);
    is_spared = false;
    return error;
}

void *malloc(size_t size)
{
    return fails(size) ? NULL : NEXT(malloc)(size);
}

void *calloc(size_t count, size_t size)
{
    return fails(count * size) ? NULL : NEXT(calloc)(count, size);
}

void *realloc(void *memory, size_t size)
{
    return fails(size) ? NULL : NEXT(realloc)(memory, size);
}

void *reallocarray(void *memory, size_t count, size_t size)
{
    return fails(count * size) ? NULL : NEXT(reallocarray)(memory, count, size);
}

char *strdup(const char *text)
{
    return fails(strlen(text) + 1) ? NULL : NEXT(strdup)(text);
}
