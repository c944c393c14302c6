/* The function that a preloaded one stands in front of. */
#pragma once

#include <dlfcn.h>

#define NEXT(function) \
    ({ \
        static void *_Atomic next; \
        if (!next) \
            next = dlsym(RTLD_NEXT, #function); \
        (__typeof__(&function))next; \
    })
