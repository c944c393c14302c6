/* Reports, metrics and settings as JSON. Each function returns an object for the caller to put. */
#pragma once

#include <json-c/json_object.h>
#include <nodelag/config.h>
#include <nodelag/job.h>
#include <nodelag/metrics.h>

#define JSON_SCHEMA 1

enum audience {
    AUDIENCE_LOCAL,  /* whoever ran the command: private notes are included */
    AUDIENCE_PUBLIC, /* HTTP, or anything that leaves the node */
};

json_object *json_of_report(const struct report *report, enum audience audience);
json_object *json_of_job_report(const struct job_report *report, enum audience audience);
void json_add_job_summary(json_object *list, const struct job_report *report);
json_object *json_of_series(const struct sample *sample, const struct report *report);
json_object *json_of_metric_table(void);
json_object *json_of_config(const struct config *config);
json_object *json_of_detectors(const struct config *config, const struct detector *only); /* NULL for all */

/*
 * Reads a job's report back. Findings that `detectors` lacks are left out, and it fails if they were all the
 * harm. The report borrows from the document, and must be freed even after a failure.
 */
int json_read_job_report(json_object *document, const struct detector *const *detectors,
                         struct job_report *report);

/* These take what may be missing or of another type, and give NULL, "" or ABSENT for it. */
json_object *json_get(json_object *parent, const char *key, json_type type);
const char *json_get_text(json_object *parent, const char *key);
void json_copy_text(json_object *parent, const char *key, char *out, size_t size); /* safe to print */
double json_get_number(json_object *parent, const char *key);
json_object *json_item(json_object *array, size_t index);

void json_add_findings(json_object *document, const char *key, const struct report *report,
                       enum audience audience);
void json_read_report(json_object *document, const char *findings_key,
                      const struct detector *const *detectors, struct report *report);

/* Building blocks. A document is an object that opens with its schema. To add to an array, give no key. */
json_object *json_new_document(void);
json_object *json_add_object(json_object *parent, const char *key);
json_object *json_add_array(json_object *parent, const char *key);
void json_add_text(json_object *parent, const char *key, const char *text);
void json_add_bool(json_object *parent, const char *key, bool value);
void json_add_number(json_object *parent, const char *key, double value);    /* left out if absent */
void json_add_seconds(json_object *parent, const char *key, double seconds); /* the same, to a millisecond */

/* On one line, so that many nodes' reports can share a stream. The text lasts as long as the object. */
const char *json_text(json_object *object);
void json_release(json_object **object); /* for CLEANUP() */
