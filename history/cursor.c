/* STATE_DIR/push/NAME.json: how far one target has got, and its counters. */
#include <nodelag/cursor.h>

#include <errno.h>
#include <nodelag/document.h>
#include <nodelag/text.h>
#include <nodelag/value.h>

#define NUMBER(name, member) JSON_NUMBER(struct cursor, name, member)

static const struct json_field fields[] = {
    NUMBER("target_format", target_format),
    NUMBER("file", file),
    NUMBER("records", records),
    NUMBER("sequence", sequence),
    NUMBER("newest_unix_ms", newest_unix_ms),
    NUMBER("in_flight", in_flight),
    NUMBER("up", counts.up),
    NUMBER("sent", counts.sent),
    NUMBER("lost", counts.lost),
    NUMBER("retries", counts.retries),
    NUMBER("last_success_unix_seconds", counts.last_success_unix_seconds),
    {0},
};

struct file_name {
    char text[NAME_SIZE + sizeof ".json"];
};

static struct file_name name_of(const char *target)
{
    struct file_name name;
    text_format(name.text, sizeof name.text, "%s.json", target);
    return name;
}

int cursor_load(int folder, const char *name, struct cursor *cursor)
{
    CLEANUP(json_release) json_object *document = NULL;
    int status = json_load(folder, name_of(name).text, CURSOR_FORMAT, &document);
    json_read_fields(document, cursor, fields);
    text_copy(cursor->counts.name, sizeof cursor->counts.name, name);
    double *const counts[] = {&cursor->file,        &cursor->records,     &cursor->in_flight,
                              &cursor->counts.sent, &cursor->counts.lost, &cursor->counts.retries};
    for (size_t i = 0; i < ARRAY_LENGTH(counts); i++)
        *counts[i] = *counts[i] >= 0 && *counts[i] < 0x1p53 ? value_whole(*counts[i]) : 0;
    return status == 0 || status == -EPROTO ? status : -ENOENT;
}

int cursor_save(int folder, const struct cursor *cursor)
{
    CLEANUP(json_release) json_object *document = json_new_stored(CURSOR_FORMAT);
    json_add_fields(document, cursor, fields);
    return json_save(folder, name_of(cursor->counts.name).text, document);
}
