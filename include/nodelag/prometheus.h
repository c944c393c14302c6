/* Prometheus's text format, version 0.0.4. */
#pragma once

#include <nodelag/buffer.h>
#include <nodelag/metrics.h>

#define PROMETHEUS_CONTENT_TYPE "text/plain; version=0.0.4; charset=utf-8"

/* The report is optional. */
void prometheus_write(struct buffer *out, const struct sample *sample, const struct report *report);
