/* Whether a node should be out of service, from one health check to the next. */
#include <nodelag/fitness.h>

#include <errno.h>
#include <fcntl.h>
#include <nodelag/files.h>
#include <nodelag/text.h>
#include <sys/file.h>
#include <unistd.h>

#define FILE_NAME "health"

static double checks_of(const struct fitness *fitness, const char *id)
{
    for (size_t i = 0; i < fitness->streak_count; i++)
        if (text_equal(fitness->streaks[i].id, id))
            return fitness->streaks[i].checks;
    return 0;
}

/* A finding whose owner varies, such as one that a job brought on itself, counts only when it is the node's.
 */
static bool holds(const struct report *report, const struct detector *detector)
{
    FOR_EACH_ITEM(const struct finding, finding, report->findings, report->finding_count)
        if (finding->detector == detector && finding->owner == OWNER_NODE)
            return true;
    return false;
}

const struct finding *fitness_update(struct fitness *fitness, const struct report *report, const char *listed)
{
    const struct fitness earlier = *fitness;
    fitness->streak_count = 0;
    FOR_EACH_ITEM(const struct coverage, coverage, report->coverage, report->coverage_count) {
        const char *id = coverage->detector->id;
        if (!coverage->checked || fitness->streak_count == ARRAY_LENGTH(fitness->streaks) ||
            !(text_has_item(listed, id) || text_equal(id, fitness->drained_for)))
            continue;
        bool is_held = holds(report, coverage->detector);
        if (!is_held && !coverage->detector->shows_when_idle)
            continue;
        struct streak *streak = &fitness->streaks[fitness->streak_count++];
        text_copy(streak->id, sizeof streak->id, id);
        streak->checks = is_held ? value_max_known(checks_of(&earlier, id), 0) + 1
                                 : value_min_known(checks_of(&earlier, id), 0) - 1;
    }
    FOR_EACH_ITEM(const struct finding, finding, report->findings, report->finding_count)
        if (finding->owner == OWNER_NODE && text_has_item(listed, finding->detector->id) &&
            checks_of(fitness, finding->detector->id) >= FITNESS_CHECKS)
            return finding;
    return NULL;
}

bool fitness_has_recovered(const struct fitness *fitness, const char *listed)
{
    for (size_t i = 0; i < fitness->streak_count; i++)
        if (fitness->streaks[i].checks > 0 && text_has_item(listed, fitness->streaks[i].id))
            return false;
    return fitness->drained_for[0] && checks_of(fitness, fitness->drained_for) <= -FITNESS_CHECKS;
}

static const struct json_field fields[] = {
    JSON_TEXT(struct fitness, "drained_for", drained_for), JSON_TEXT(struct fitness, "reason", reason), {0}};
static const struct json_field streak_fields[] = {
    JSON_TEXT(struct streak, "id", id), JSON_NUMBER(struct streak, "checks", checks), {0}};

int fitness_lock(int folder)
{
    int fd = openat(folder, FILE_NAME "-lock", O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0600);
    if (fd >= 0 && flock(fd, LOCK_EX) < 0)
        fd_release(&fd);
    return fd < 0 ? -errno : fd;
}

bool fitness_is_recorded(const char *state_directory)
{
    CLEANUP(fd_release) int folder = files_open_folder(state_directory, CLEAN_FOLDER, 0);
    return folder >= 0 && faccessat(folder, FILE_NAME, F_OK, 0) == 0;
}

int fitness_load(int folder, struct fitness *fitness)
{
    CLEANUP(json_release) json_object *document = NULL;
    int status = json_load(folder, FILE_NAME, FITNESS_FORMAT, &document);
    *fitness = (struct fitness){0};
    json_read_fields(document, fitness, fields);
    json_object *streak;
    FOR_EACH_JSON(streak, json_get(document, "streaks", json_type_array))
        if (fitness->streak_count < ARRAY_LENGTH(fitness->streaks))
            json_read_fields(streak, &fitness->streaks[fitness->streak_count++], streak_fields);
    return status == -EPROTO ? status : 0;
}

int fitness_save(int folder, const struct fitness *fitness)
{
    CLEANUP(json_release) json_object *document = json_new_stored(FITNESS_FORMAT);
    json_add_fields(document, fitness, fields);
    json_object *streaks = json_add_array(document, "streaks");
    for (size_t i = 0; i < fitness->streak_count; i++)
        json_add_fields(json_add_object(streaks, NULL), &fitness->streaks[i], streak_fields);
    return json_save(folder, FILE_NAME, document);
}
