/* Quantities as people read and type them. */
#include "harness.h"

#include <errno.h>

static double parsed(int (*parse)(const char *, double *), const char *text)
{
    double value = ABSENT;
    int status = parse(text, &value);
    assert_int_equal(status, value_known(value) ? 0 : -EINVAL);
    return value;
}

TEST(sizes_have_at_most_three_digits)
{
    assert_string_equal(BYTES(0), "0 B");
    assert_string_equal(BYTES(999), "999 B");
    assert_string_equal(BYTES(1000), "1.0 KiB");
    assert_string_equal(BYTES(425721856), "406 MiB");
    assert_string_equal(BYTES(9.96 * GIB), "10 GiB");
    assert_string_equal(BYTES(1536 * GIB), "1.5 TiB");
}

TEST(counts_round_into_the_next_unit)
{
    assert_string_equal(COUNT(999), "999");
    assert_string_equal(COUNT(1005), "1,005");
    assert_string_equal(COUNT(999999), "999,999");
    assert_string_equal(COUNT(1e6), "1.0 million");
    assert_string_equal(COUNT(999.9e6), "1.0 billion");
    assert_string_equal(COUNT(3.4e9), "3.4 billion");
}

TEST(times_take_the_unit_that_suits_them)
{
    assert_string_equal(SECONDS(0.008), "8.0 ms");
    assert_string_equal(SECONDS(4.14), "4.1 s");
    assert_string_equal(SECONDS(92.1), "92 s");
    assert_string_equal(SECONDS(420), "7.0 min");
    assert_string_equal(SECONDS(10800), "3.0 h");
}

TEST(a_small_share_is_neither_zero_nor_an_exponent)
{
    assert_string_equal(PERCENT(0), "0%");
    assert_string_equal(PERCENT(1e-7), "under 0.1%");
    assert_string_equal(PERCENT(0.003), "0.3%");
    assert_string_equal(PERCENT(0.94), "94%");
}

TEST(sizes_are_parsed_in_powers_of_two)
{
    assert_value(parsed(units_parse_bytes, "512"), 512);
    assert_value(parsed(units_parse_bytes, "64MiB"), 64 * MIB);
    assert_value(parsed(units_parse_bytes, "1.5 g"), 1.5 * GIB);
    assert_value(parsed(units_parse_bytes, "5s"), ABSENT);
}

TEST(times_are_parsed_as_seconds)
{
    assert_value(parsed(units_parse_seconds, "2"), 2);
    assert_value(parsed(units_parse_seconds, "500ms"), 0.5);
    assert_value(parsed(units_parse_seconds, "2m"), 120);
    assert_value(parsed(units_parse_seconds, "1.5 hours"), 5400);
    assert_value(parsed(units_parse_seconds, "1m30s"), ABSENT);
}

TEST(a_percentage_needs_its_sign)
{
    assert_value(parsed(units_parse_percent, "0.5%"), 0.005);
    assert_value(parsed(units_parse_percent, "0.5"), ABSENT);
}

TEST(only_plain_numbers_are_numbers)
{
    static const char *const bad[] = {"",    " ",    ".",     "-1", "-0",  "nan",
                                      "inf", "0x10", "1e999", "1e", "1 2", "1.2.3"};
    for (size_t i = 0; i < ARRAY_LENGTH(bad); i++)
        assert_value(parsed(units_parse_number, bad[i]), ABSENT);
    assert_value(parsed(units_parse_number, "2e6"), 2e6);
}
