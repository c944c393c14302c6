/* Finding the functions of whichever MPI the program has loaded. */
#include "lookup.h"

#include <dlfcn.h>
#include <limits.h>
#include <link.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct nth_object {
    size_t left;
    char path[PATH_MAX];
};

static int take_nth(struct dl_phdr_info *object, size_t size, void *context)
{
    struct nth_object *wanted = context;
    if (wanted->left-- > 0)
        return 0;
    snprintf(wanted->path, sizeof wanted->path, "%s", object->dlpi_name);
    return 1;
}

static bool is_ours(const void *address)
{
    Dl_info theirs, ours;
    return dladdr(address, &theirs) && dladdr((const void *)is_ours, &ours) &&
           theirs.dli_fbase == ours.dli_fbase;
}

/* In that file or in those that it needs. After a hit the handle is kept, so that the address stays good. */
static void *find_from(const char *path, const char *name)
{
    void *handle = path[0] ? dlopen(path, RTLD_LAZY | RTLD_NOLOAD) : NULL;
    if (!handle)
        return NULL;
    void *address = dlsym(handle, name);
    if (address && !is_ours(address))
        return address;
    dlclose(handle);
    return NULL;
}

/*
 * Python, R and Julia load their MPI with RTLD_LOCAL, where RTLD_NEXT does not look. The list is walked anew
 * for each object, since dlopen() from inside the walk can deadlock.
 */
static void *find_among_loaded(const char *name)
{
    for (size_t index = 1;; index++) {
        struct nth_object object = {.left = index};
        if (!dl_iterate_phdr(take_nth, &object))
            return NULL;
        void *address = find_from(object.path, name);
        if (address)
            return address;
    }
}

any_function *lookup_next(const char *name)
{
    void *address = dlsym(RTLD_NEXT, name);
    if (!address) {
        address = find_among_loaded(name);
        dlerror(); /* the program must not take our misses for its own */
    }
    return (any_function *)address;
}

/* One module may have a real MPI and another a serial stub, and each must go on getting its own. */
struct route {
    uintptr_t from, to; /* the callers' addresses */
    any_function *function;
    struct route *next;
};

struct caller {
    struct route route;
    char path[PATH_MAX];
};

static int take_if_caller(struct dl_phdr_info *object, size_t size, void *context)
{
    struct caller *caller = context;
    for (size_t i = 0; i < object->dlpi_phnum; i++) {
        uintptr_t from = object->dlpi_addr + object->dlpi_phdr[i].p_vaddr,
                  to = from + object->dlpi_phdr[i].p_memsz;
        if (object->dlpi_phdr[i].p_type != PT_LOAD || caller->route.from < from || caller->route.from >= to)
            continue;
        caller->route = (struct route){from, to};
        snprintf(caller->path, sizeof caller->path, "%s", object->dlpi_name);
        return 1;
    }
    return 0;
}

/* Routes are never changed or freed, so other threads read them without a lock. */
static void remember(struct routes *routes, struct route route)
{
    struct route *kept = malloc(sizeof *kept);
    if (!kept)
        return;
    *kept = route;
    while (!__atomic_compare_exchange_n(&routes->by_caller, &kept->next, kept, true, __ATOMIC_RELEASE,
                                        __ATOMIC_RELAXED))
        continue;
}

/* Apart from its caller, which is on the way of every call and should not set up this large a frame. */
static __attribute__((noinline)) any_function *find_route(struct routes *routes, const char *name,
                                                          uintptr_t address)
{
    any_function *function = (any_function *)dlsym(RTLD_NEXT, name);
    if (function) {
        __atomic_store_n(&routes->for_all, function, __ATOMIC_RELAXED);
        return function;
    }
    struct caller caller = {.route = {address, address + 1}};
    dl_iterate_phdr(take_if_caller, &caller);
    function = (any_function *)find_from(caller.path, name);
    caller.route.function = function ? function : (any_function *)find_among_loaded(name);
    dlerror();
    if (caller.route.function)
        remember(routes, caller.route);
    return caller.route.function;
}

any_function *lookup_route(struct routes *routes, const char *name, const void *caller)
{
    uintptr_t address = (uintptr_t)caller;
    for (struct route *route = __atomic_load_n(&routes->by_caller, __ATOMIC_ACQUIRE); route;
         route = route->next)
        if (address >= route->from && address < route->to)
            return route->function;
    return find_route(routes, name, address);
}

const char *lookup_file_name(any_function *function)
{
    Dl_info info;
    return dladdr((const void *)function, &info) && info.dli_fname ? basename(info.dli_fname) : "";
}
