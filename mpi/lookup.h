/* Finding the functions of whichever MPI the program has loaded. */
#pragma once

typedef void any_function(void);

/* The definition that the program would have got without this library, or NULL. */
any_function *lookup_next(const char *name);

/* The name, without its folder, of the file that has the function. */
const char *lookup_file_name(any_function *function);
