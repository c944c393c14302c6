/* The kernel's name for the machine, and the settings that explain slowness. */
#include <nodelag/collector.h>

#include <nodelag/text.h>
#include <string.h>
#include <unistd.h>

#define PAGE_SIZE_PATH CAPTURE_EXTRAS "/page_size"

/* The chosen one of "always [madvise] never". */
static void read_thp_choice(struct reader *reader, const char *file, char out[WORD_SIZE])
{
    char choices[128];
    reader_line(reader, choices, sizeof choices, "sys/kernel/mm/transparent_hugepage/%s", file);
    const char *open = strchr(choices, '['), *close = open ? strchr(open, ']') : NULL;
    if (close)
        text_format(out, WORD_SIZE, "%.*s", (int)(close - open - 1), open + 1);
}

static double read_page_bytes(struct reader *reader)
{
    if (reader->live) {
        char text[WORD_SIZE];
        text_format(text, sizeof text, "%d\n", getpagesize());
        reader_record(reader, text, PAGE_SIZE_PATH);
        return getpagesize();
    }
    return reader_number(reader, PAGE_SIZE_PATH);
}

static int collect(struct collection *collection)
{
    struct reader *reader = collection->reader;
    struct kernel_settings *settings = sample_add(collection->sample, TABLE_SETTINGS, 0, NULL);

    reader_line(reader, settings->hostname, sizeof settings->hostname, "proc/sys/kernel/hostname");
    reader_line(reader, settings->release, sizeof settings->release, "proc/sys/kernel/osrelease");
    reader_line(reader, settings->clocksource, sizeof settings->clocksource,
                "sys/devices/system/clocksource/clocksource0/current_clocksource");
    read_thp_choice(reader, "enabled", settings->thp_enabled);
    read_thp_choice(reader, "defrag", settings->thp_defrag);
    settings->zone_reclaim_mode = reader_number(reader, "proc/sys/vm/zone_reclaim_mode");
    settings->numa_stat = reader_number(reader, "proc/sys/vm/numa_stat");
    settings->numa_balancing = reader_number(reader, "proc/sys/kernel/numa_balancing");
    settings->page_bytes = read_page_bytes(reader);
    return 0;
}

const struct collector collector_settings = {
    .name = "settings",
    .tables = TABLE_BIT(TABLE_SETTINGS),
    .collect = collect,
    .period_seconds = 15,
};
