/* Telling one boot from another. */
#include <nodelag/clock.h>

#include <nodelag/reader.h>

struct boot_id clock_boot_id(void)
{
    struct boot_id id = {""};
    CLEANUP(reader_free) struct reader reader = READER_INIT;
    if (reader_set_root(&reader, NULL) == 0)
        reader_line(&reader, id.text, sizeof id.text, "proc/sys/kernel/random/boot_id");
    return id;
}
