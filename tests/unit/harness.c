/* The main() of every unit test program, and the assertions that cmocka lacks. */
#include "harness.h"

#include <errno.h>
#include <string.h>

static struct CMUnitTest *tests;
static size_t test_count, test_capacity;

void harness_register(struct CMUnitTest test)
{
    tests = alloc_grow(tests, &test_capacity, test_count + 1, sizeof test);
    tests[test_count++] = test;
}

void harness_fail(const char *file, int line, const char *format, ...)
{
    char message[4096];
    va_list arguments;
    va_start(arguments, format);
    text_vformat(message, sizeof message, format, arguments);
    va_end(arguments);
    _assert_true(0, message, file, line);
    abort();
}

void harness_check_value(double actual, double expected, const char *what, const char *file, int line)
{
    bool equal = value_known(expected) ? fabs(actual - expected) <= fabs(expected) * 1e-12 : isnan(actual);
    if (!equal)
        harness_fail(file, line, "%s is %.15g, not %.15g", what, actual, expected);
}

void harness_check_text(const char *text, const char *part, bool wanted, const char *file, int line)
{
    if ((strstr(text, part) != NULL) != wanted)
        harness_fail(file, line, "\"%s\" %s \"%s\"", text, wanted ? "lacks" : "contains", part);
}

unsigned random_below(uint64_t *seed, unsigned limit)
{
    *seed = *seed * UINT64_C(6364136223846793005) + UINT64_C(1442695040888963407); /* Knuth's MMIX */
    return (unsigned)(*seed >> 33) % limit;
}

/* An argument is a pattern, with * and ?, for the tests to run. */
int main(int argc, char **argv)
{
    if (argc > 1)
        cmocka_set_test_filter(argv[1]);
    return _cmocka_run_group_tests(program_invocation_short_name, tests, test_count, NULL, NULL) != 0;
}
