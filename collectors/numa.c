/* Each NUMA node's meminfo and numastat. */
#include <nodelag/collector.h>

#define KEY(name, field) SCAN_KEY(name, struct numa_node, field, KEY_PLAIN)

static const struct scan_key numastat_keys[] = {
    KEY("numa_hit", hits),        KEY("numa_miss", misses),
    KEY("numa_foreign", foreign), KEY("interleave_hit", interleave_hits),
    KEY("local_node", local),     KEY("other_node", other),
};

static int collect(struct collection *collection)
{
    enum {
        NODE_AND_NUMBER = 2
    };
    struct sample *sample = collection->sample;
    int status = 0;

    FOR_EACH_ROW(struct numa_place, place, sample, TABLE_NUMA_PLACES) {
        const char *text;
        status = reader_poll(collection->reader, &text, NODE_DIRECTORY "/node%d/meminfo", place->id);
        if (status == 0) {
            struct numa_node *node = sample_add(sample, TABLE_NUMA_NODES, place->id, NULL);
            meminfo_parse(text, NODE_AND_NUMBER, &node->memory);
        }
        if (reader_poll(collection->reader, &text, NODE_DIRECTORY "/node%d/numastat", place->id) == 0)
            scan_keyed_lines(text, 0, numastat_keys, ARRAY_LENGTH(numastat_keys),
                             sample_add(sample, TABLE_NUMA_NODES, place->id, NULL));
    }
    return status;
}

const struct collector collector_numa = {
    .name = "numa",
    .tables = TABLE_BIT(TABLE_NUMA_NODES),
    .collect = collect,
};
