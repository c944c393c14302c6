/* A comparison for people and for programs. */
#pragma once

#include <nodelag/comparison.h>
#include <nodelag/terminal.h>

/* "2 of 512 nodes differ from their peers; 1 fault is on nearly all" */
struct comparison_headline {
    char text[400];
};
struct comparison_headline comparison_headline(const struct comparison *comparison);

/* Appends "sbatch --exclude=HOSTS", with the hosts as one shell word. */
void exclusion_command(struct buffer *out, const char *hosts);

void view_comparison(struct terminal *out, const struct comparison *comparison, bool verbose);
void json_add_comparison(json_object *document, const struct comparison *comparison);
