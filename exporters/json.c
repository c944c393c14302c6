/* Building blocks for JSON documents, over json-c. */
#include <nodelag/json.h>

#include <nodelag/text.h>
#include <string.h>

static json_object *add(json_object *parent, const char *key, json_object *child)
{
    alloc_check(child);
    int status = key ? json_object_object_add(parent, key, child) : json_object_array_add(parent, child);
    return alloc_check(status == 0 ? child : NULL);
}

json_object *json_new_document(void)
{
    json_object *document = alloc_check(json_object_new_object());
    json_add_number(document, "schema", JSON_SCHEMA);
    return document;
}

json_object *json_add_object(json_object *parent, const char *key)
{
    return add(parent, key, json_object_new_object());
}

json_object *json_add_array(json_object *parent, const char *key)
{
    return add(parent, key, json_object_new_array());
}

void json_add_text(json_object *parent, const char *key, const char *text)
{
    add(parent, key, json_object_new_string(text));
}

void json_add_bool(json_object *parent, const char *key, bool value)
{
    add(parent, key, json_object_new_boolean(value));
}

void json_add_number(json_object *parent, const char *key, double value)
{
    if (!isfinite(value))
        return;
    if (value > -0x1p63 && value < 0x1p63 && value == (double)(int64_t)value) {
        add(parent, key, json_object_new_int64((int64_t)value));
        return;
    }
    /* json-c would write 0.1 as 0.10000000000000001. */
    char digits[32];
    text_format(digits, sizeof digits, "%.15g", value);
    add(parent, key, json_object_new_double_s(value, digits));
}

void json_add_seconds(json_object *parent, const char *key, double seconds)
{
    json_add_number(parent, key,
                    seconds == value_whole(seconds) ? seconds : value_whole(seconds * 1000 + 0.5) / 1000);
}

json_object *json_get(json_object *parent, const char *key, json_type type)
{
    json_object *child = NULL;
    return json_object_object_get_ex(parent, key, &child) && json_object_is_type(child, type) ? child : NULL;
}

const char *json_get_text(json_object *parent, const char *key)
{
    json_object *text = json_get(parent, key, json_type_string);
    return text ? json_object_get_string(text) : "";
}

void json_copy_text(json_object *parent, const char *key, char *out, size_t size)
{
    const char *text = json_get_text(parent, key);
    text_sanitize(out, size, text, strlen(text));
}

double json_get_number(json_object *parent, const char *key)
{
    json_object *number = json_get(parent, key, json_type_double);
    if (!number)
        number = json_get(parent, key, json_type_int);
    return number && isfinite(json_object_get_double(number)) ? json_object_get_double(number) : ABSENT;
}

json_object *json_item(json_object *array, size_t index)
{
    return json_object_is_type(array, json_type_array) ? json_object_array_get_idx(array, index) : NULL;
}

const char *json_text(json_object *object)
{
    const char *text =
        json_object_to_json_string_ext(object, JSON_C_TO_STRING_PLAIN | JSON_C_TO_STRING_NOSLASHESCAPE);
    return text ? text : alloc_check(NULL);
}

void json_release(json_object **object)
{
    json_object_put(*object);
}
