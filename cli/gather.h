/* Feeds reports to a comparison, and says on stderr what had to be passed over. */
#pragma once

#include <nodelag/comparison.h>
#include <nodelag/report_stream.h>

struct report_sink gather_into(struct comparison *comparison);
