/* A cheaper way to the interfaces' counters, for as long as none of their drops and errors moves. */
#pragma once

#include <nodelag/collector.h>

/* Zeroed at first. */
struct net_dev {
    struct sample in_full;
    double faults; /* the sum of them all, from just before that reading */
    unsigned turns_left, pauses_left;
};

/* Fills TABLE_NICS, or returns false. The caller then reads it in full, and has that remembered. */
bool net_dev_read(struct net_dev *dev, struct collection *collection);
void net_dev_remember(struct net_dev *dev, const struct sample *sample);
void net_dev_free(struct net_dev *dev);
