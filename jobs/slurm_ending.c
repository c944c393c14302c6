/* Slurm runs its task epilog after every task, and once more after the batch script. This tells which it is.
 */
#include <nodelag/adapters.h>

#include <nodelag/files.h>
#include <nodelag/lineage.h>
#include <nodelag/reader.h>
#include <nodelag/scan.h>
#include <nodelag/text.h>
#include <string.h>

#define MOST_WRAPPERS 8

static bool is_set_to(const char *name, const char *value)
{
    const char *found = getenv(name);
    return found && text_equal(found, value);
}

/* "n[08-11,15]-ib,gpu1" begins with "n08-ib". */
static void first_host(const char *list, char *out, size_t size)
{
    out[0] = '\0';
    while (*list && *list != ',') {
        bool is_range = *list == '[';
        list += is_range;
        size_t length = strcspn(list, is_range ? "-,]" : "[,");
        text_append(out, size, "%.*s", (int)length, list);
        list += is_range ? strcspn(list, "]") : length;
        list += is_range && *list;
    }
}

static bool is_first_node(void)
{
    const char *list = getenv("SLURM_JOB_NODELIST");
    char first[256];
    first_host(list ? list : "", first, sizeof first);
    return !list || !getenv("SLURMD_NODENAME") || is_set_to("SLURMD_NODENAME", first);
}

/* A job that was submitted from inside a step inherits that step's variables, so they are not proof. */
static bool follows_batch_script(void)
{
    int depth = 0;
    FOR_EACH_ANCESTOR(ancestor) {
        if (ancestor.pid == 1 || depth++ == MOST_WRAPPERS)
            break;
        char path[32], title[64];
        text_format(path, sizeof path, "/proc/%d/cmdline", ancestor.pid);
        files_read_start(path, title, sizeof title);
        if (text_starts_with(title, "slurmstepd: ["))
            return text_starts_with(title + strcspn(title, ".]"), ".batch");
    }
    return false;
}

struct search {
    struct reader *reader;
    char title[64];
    bool is_found;
};

/* Only root's command lines are read, since a stranger's can block. */
static void look_at_process(const char *name, void *context)
{
    struct search *search = context;
    const char *text;
    int pid = word_pid((struct word){name, strlen(name)});
    search->is_found =
        search->is_found ||
        (pid > 0 && reader_read(search->reader, &text, "proc/%d/comm", pid) == 0 &&
         text_equal(text, "slurmstepd\n") && reader_identity(search->reader, "proc/%d", pid).uid == 0 &&
         reader_read(search->reader, &text, "proc/%d/cmdline", pid) == 0 &&
         text_starts_with(text, search->title));
}

/* With --export=NONE, the steps of a batch script do not get its ENVIRONMENT=BATCH. */
static bool has_batch_script(void)
{
    if (is_set_to("ENVIRONMENT", "BATCH"))
        return true;
    CLEANUP(reader_free) struct reader reader = READER_INIT;
    struct search search = {&reader};
    const char *job = getenv("SLURM_JOB_ID");
    text_format(search.title, sizeof search.title, "slurmstepd: [%s.batch", job ? job : "");
    if (reader_set_root(&reader, NULL) == 0)
        reader_list(&reader, look_at_process, &search, "proc");
    return search.is_found;
}

enum ending slurm_ending(void)
{
    if (!getenv("SLURM_STEP_ID") || follows_batch_script())
        return ENDING_OF_JOB;
    if (getenv("SLURM_LOCALID") && !is_set_to("SLURM_LOCALID", "0"))
        return ENDING_NONE;
    if (!is_first_node())
        return ENDING_OF_REMOTE_STEP;
    if (has_batch_script())
        return ENDING_NONE;
    return is_set_to("SLURM_PROCID", "0") ? ENDING_OF_FIRST_TASK : ENDING_OF_REMOTE_STEP;
}
