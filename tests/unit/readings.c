/* Lists every number in a sample. */
#include "readings.h"

size_t list_readings(struct sample *sample, struct reading readings[MAX_READINGS])
{
    size_t count = 0;
    for (enum table_id table = 0; table < TABLE_COUNT; table++) {
        const struct table_layout *layout = table_layout(table);
        size_t end = table == TABLE_CPU_CLOCKS ? offsetof(struct cpu_clock, read_ns) : layout->row_size;
        for (size_t row = 0; row < sample->tables[table].count; row++) {
            for (size_t offset = layout->first_value; offset < end; offset += sizeof(double)) {
                assert_true(count < MAX_READINGS);
                double *value = row_value(sample->tables[table].rows, row * layout->row_size + offset);
                readings[count++] = (struct reading){value, table, row, offset};
            }
        }
    }
    return count;
}
