/* The reports that this node has kept of a table's jobs. */
#pragma once

#include <nodelag/config.h>
#include <nodelag/observations.h>

/* Having none is no failure: most tables are read on a login node. */
void local_reports_add(struct observations *observations, const struct config *config);
