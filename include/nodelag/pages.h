/* Self-contained HTML pages, to attach to a ticket. docs/pages.md describes them. */
#pragma once

#include <nodelag/buffer.h>
#include <nodelag/comparison.h>
#include <nodelag/correlation.h>
#include <nodelag/job.h>
#include <nodelag/timeline.h>
#include <nodelag/workload.h>

/* How a node's quantities went over time. Its size does not grow with the time, and it keeps the worst. */
struct course;
struct course *course_new(void);
void course_release(struct course **course); /* accepts NULL */

/* The first is for a live window that ends at that time. The second is a timeline_visit on a course. */
void course_add_window(struct course *course, double unix_seconds, const struct window *window,
                       const struct workload *job);
void course_add_point(const struct timeline_point *point, const struct sample *sample, void *context);

/* Each appends a whole document. A job's `course` is NULL if its node's samples cannot be had. */
void page_of_job(struct buffer *out, const struct job_report *report, const struct course *course);
void page_of_history(struct buffer *out, const struct timeline *timeline, const struct course *course,
                     const struct config *config);
void page_of_correlation(struct buffer *out, const struct correlation *correlation,
                         const struct config *config);
void page_of_comparison(struct buffer *out, const struct comparison *comparison);
