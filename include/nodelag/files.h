/* Making directories and writing files. Each returns 0 or a negative errno. */
#pragma once

#include <stddef.h>

/* As mkdir -p, relative to a directory descriptor or AT_FDCWD. */
int files_make_directories(int base, const char *path);
int files_make_parents(int base, const char *path);

int files_write_all(int fd, const char *bytes, size_t length);

/* A sampler keeps files open, and their number grows with the machine. */
void files_raise_limit(void);
