/* The series that were in the last sample. */
#include <nodelag/batch.h>

#include <search.h>
#include <string.h>

static int compare_keys(const void *left_entry, const void *right_entry)
{
    const struct buffer *left = &((const struct roster_entry *)left_entry)->key,
                        *right = &((const struct roster_entry *)right_entry)->key;
    if (left->length != right->length)
        return left->length < right->length ? -1 : 1;
    return memcmp(left->data, right->data, left->length);
}

struct roster_entry *roster_enter(struct roster *roster, const struct buffer *key, uint64_t sample)
{
    struct roster_entry **found = tfind(&(struct roster_entry){.key = *key}, &roster->tree, compare_keys);
    struct roster_entry *entry = found ? *found : alloc_zeroed(sizeof *entry);
    entry->seen_in = sample;
    if (found)
        return entry;
    buffer_add(&entry->key, key->data, key->length);
    alloc_check(tsearch(entry, &roster->tree, compare_keys));
    roster->entries =
        alloc_grow(roster->entries, &roster->capacity, roster->count + 1, sizeof(struct roster_entry *));
    return roster->entries[roster->count++] = entry;
}

void roster_add_point(struct roster_entry *entry, struct point point)
{
    entry->points = alloc_grow(entry->points, &entry->point_capacity, entry->point_count + 1, sizeof point);
    entry->points[entry->point_count++] = point;
}

void roster_prune(struct roster *roster, uint64_t sample)
{
    size_t kept = 0;
    FOR_EACH_ROSTERED(entry, roster) {
        if ((*entry)->seen_in == sample) {
            roster->entries[kept++] = *entry;
            continue;
        }
        tdelete(*entry, &roster->tree, compare_keys);
        buffer_free(&(*entry)->key);
        free((*entry)->points);
        free(*entry);
    }
    roster->count = kept;
}

void roster_free(struct roster *roster)
{
    roster_prune(roster, UINT64_MAX);
    free(roster->entries);
    *roster = (struct roster){0};
}
