/* The parts that a node's report and a job's have in common. */
#pragma once

#include <nodelag/views.h>

/* "2 causes of delay, 1 risk" or "no cause of delay (12 of 27 checked)" */
struct tally {
    char text[96];
};
struct tally tally_of(const struct report *report);

/* Padded to `width`. */
void write_verdict_word(struct terminal *out, enum verdict verdict, int width);
void write_finding(struct terminal *out, const struct finding *finding, const char *when,
                   bool verbose); /* `when` may be NULL */
void write_findings(struct terminal *out, const struct report *report, bool verbose);

void write_unchecked(struct terminal *out, const struct report *report, bool verbose);
