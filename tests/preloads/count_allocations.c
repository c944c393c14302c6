/* A preload that counts the calls that allocate, in the first 64 bits of the file ALLOCATIONS_FILE. */
#include <fcntl.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

/* glibc's own, which need no dlsym(). */
void *__libc_malloc(size_t size);
void *__libc_calloc(size_t count, size_t size);
void *__libc_realloc(void *memory, size_t size);

static _Atomic int64_t unshared, *allocations = &unshared;

__attribute__((constructor)) static void start(void)
{
    const char *path = getenv("ALLOCATIONS_FILE");
    int fd = path ? open(path, O_RDWR) : -1;
    if (fd < 0)
        return;
    void *shared = mmap(NULL, sizeof unshared, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    allocations = shared == MAP_FAILED ? allocations : shared;
    close(fd);
}

void *malloc(size_t size)
{
    ++*allocations;
    return __libc_malloc(size);
}

void *calloc(size_t count, size_t size)
{
    ++*allocations;
    return __libc_calloc(count, size);
}

void *realloc(void *memory, size_t size)
{
    ++*allocations;
    return __libc_realloc(memory, size);
}
