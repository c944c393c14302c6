/* A correlation for programs and for people. */
#pragma once

#include <nodelag/correlation.h>
#include <nodelag/terminal.h>

json_object *json_of_correlation(const struct correlation *correlation);
void view_correlation(struct terminal *out, const struct correlation *correlation, bool verbose);
