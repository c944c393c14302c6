/* The parts that a node's report and a job's have in common. */
#pragma once

#include <nodelag/views.h>

/* Padded to `width`. */
void write_verdict_word(struct terminal *out, enum verdict verdict, int width);
void write_finding(struct terminal *out, const struct finding *finding, const char *when,
                   bool verbose); /* `when` may be NULL */
void write_findings(struct terminal *out, const struct report *report, bool verbose);

void write_unchecked(struct terminal *out, const struct report *report, bool verbose);
