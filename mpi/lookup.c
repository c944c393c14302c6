/* Finding the functions of whichever MPI the program has loaded. */
#include "lookup.h"

#include <dlfcn.h>
#include <limits.h>
#include <link.h>
#include <stdbool.h>
#include <stdio.h>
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
        void *handle = object.path[0] ? dlopen(object.path, RTLD_LAZY | RTLD_NOLOAD) : NULL;
        if (!handle)
            continue;
        void *address = dlsym(handle, name);
        if (address && !is_ours(address))
            return address; /* the handle is kept, so that the address stays good */
        dlclose(handle);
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

const char *lookup_file_name(any_function *function)
{
    Dl_info info;
    return dladdr((const void *)function, &info) && info.dli_fname ? basename(info.dli_fname) : "";
}
