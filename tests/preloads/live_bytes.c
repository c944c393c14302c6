/* A preload that answers each byte on the socket LIVE_BYTES_FD with what ASan's allocator has handed out. */
#include <dlfcn.h>
#include <pthread.h>
#include <signal.h>
#include <stdint.h>
#include <stdlib.h>
#include <unistd.h>

static void *answer(void *number)
{
    size_t (*count)(void) = (size_t(*)(void))dlsym(RTLD_DEFAULT, "__sanitizer_get_current_allocated_bytes");
    int fd = (int)strtol(number, NULL, 10);
    for (char question; count && read(fd, &question, 1) == 1;)
        if (write(fd, &(uint64_t){count()}, sizeof(uint64_t)) < 0)
            break;
    close(fd);
    return NULL;
}

__attribute__((constructor)) static void start(void)
{
    char *number = getenv("LIVE_BYTES_FD");
    sigset_t all, previous;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &previous);
    pthread_t thread;
    if (number && pthread_create(&thread, NULL, answer, number) == 0)
        pthread_detach(thread);
    pthread_sigmask(SIG_SETMASK, &previous, NULL);
}
