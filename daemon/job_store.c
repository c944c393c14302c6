/* STATE_DIR/jobs. A file is one record in gzip, whose checksum tells a damaged one, named STATE-SEQUENCE-ID.
 */
#include "job_store.h"

#include "log.h"
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <nodelag/files.h>
#include <nodelag/gzip.h>
#include <nodelag/text.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define FOLDER "jobs"
#define RUNNING "running-"
#define ENDED "ended-"
#define SUFFIX ".v1.json.gz" /* so a newer format's files are never read, nor pruned */
#define LARGEST_RECORD_BYTES ((size_t)4 << 20)
#define PAGE_BYTES 4096
#define PRUNING_SLACK 20 /* files, so that the folder is not listed after every job */
#define LONGEST_UNSAVED_SECONDS 60

static int is_record(const struct dirent *file)
{
    size_t length = strlen(file->d_name);
    return length > strlen(SUFFIX) && text_equal(file->d_name + length - strlen(SUFFIX), SUFFIX);
}

/* The ended ones in the order of their ends, then the running ones. */
struct listing {
    struct dirent **files;
    int count;
};

static struct listing list_records(const struct job_store *store)
{
    struct listing listing = {0};
    listing.count = scandirat(store->folder, ".", &listing.files, is_record, alphasort);
    if (listing.count < 0 && errno == ENOMEM)
        alloc_check(NULL);
    return listing;
}

static void listing_free(struct listing *listing)
{
    for (int i = 0; i < listing->count; i++)
        free(listing->files[i]);
    free(listing->files);
}

static void note_outcome(struct job_store *store, int status)
{
    if (status < 0 && status != store->last_error)
        log_message(LOG_WARNING, "cannot keep the jobs' records: %s; they will not survive a restart",
                    strerror(-status));
    store->last_error = status;
}

static struct book_entry *load(struct job_store *store, const struct config *config, const char *name)
{
    CLEANUP(buffer_free) struct buffer packed = {0}, text = {0};
    if (files_read(store->folder, name, LARGEST_RECORD_BYTES, &packed) < 0 ||
        gzip_unpack(packed.data, packed.length, LARGEST_RECORD_BYTES, &text) < 0)
        return NULL;
    CLEANUP(json_release) json_object *record = json_parse(buffer_text(&text));
    struct book_entry *entry = job_record_read(record, config, &store->names);
    if (entry)
        text_copy(entry->file, sizeof entry->file, name);
    return entry;
}

static size_t in_pages(size_t bytes)
{
    return (bytes + PAGE_BYTES - 1) / PAGE_BYTES * PAGE_BYTES;
}

static void prune(struct job_store *store)
{
    CLEANUP(listing_free) struct listing listing = list_records(store);
    store->ended_count = store->ended_bytes = 0;
    bool is_full = false;
    for (int i = listing.count; i-- > 0;) {
        const char *name = listing.files[i]->d_name;
        struct stat file;
        if (!text_starts_with(name, ENDED) || fstatat(store->folder, name, &file, AT_SYMLINK_NOFOLLOW) < 0)
            continue;
        size_t bytes = in_pages((size_t)file.st_size);
        is_full |= store->ended_count == STORE_MAX_ENDED ||
                   store->ended_bytes + bytes > STORE_MAX_BYTES - PRUNING_SLACK * PAGE_BYTES;
        if (is_full) {
            unlinkat(store->folder, name, 0);
        } else {
            store->ended_count++;
            store->ended_bytes += bytes;
        }
    }
}

void job_store_open(struct job_store *store, const struct config *config, struct job_book *book)
{
    *store =
        (struct job_store){.folder = files_open_folder(config->values[CONFIG_STATE_DIR].text, FOLDER, 0700)};
    if (store->folder < 0) {
        note_outcome(store, store->folder);
        return;
    }
    prune(store);
    CLEANUP(listing_free) struct listing listing = list_records(store);
    size_t skipped = store->ended_count > BOOK_MAX_FINISHED ? store->ended_count - BOOK_MAX_FINISHED : 0;
    for (int i = 0; i < listing.count; i++) {
        const char *name = listing.files[i]->d_name, *number = name + strcspn(name, "0123456789");
        unsigned long long sequence = strtoull(number, NULL, 10);
        store->sequence = sequence > store->sequence ? sequence : store->sequence;
        if (text_starts_with(name, ENDED) && skipped > 0) {
            skipped--;
            continue;
        }
        /* A name with a dot is a write that was cut short. */
        struct book_entry *entry = name[0] == '.' ? NULL : load(store, config, name);
        if (entry) {
            entry->has_changed |= entry->watch.job.running != text_starts_with(name, RUNNING);
            job_book_restore(book, entry);
            continue;
        }
        if (name[0] != '.')
            log_message(LOG_WARNING, "the job record %s is damaged", text_escaped(name).text);
        if (!text_starts_with(name, ENDED))
            unlinkat(store->folder, name, 0);
    }
}

static void name_anew(struct job_store *store, const struct job *job, char name[NAME_MAX])
{
    char id[3 * JOB_ID_SIZE];
    files_encode_name(id, sizeof id, job->id);
    text_format(name, NAME_MAX, "%s%012llu-%s" SUFFIX, job->running ? RUNNING : ENDED, ++store->sequence, id);
}

/* The contents change first and the name second, so that a kill between the two leaves one file, not two. */
static int save(struct job_store *store, const struct config *config, struct job_book *book,
                struct book_entry *entry)
{
    const struct job *job = &entry->watch.job;
    CLEANUP(json_release) json_object *record = job_record_of(entry, config, &book->scratch);
    CLEANUP(buffer_free) struct buffer packed = {0};
    gzip_pack(json_text(record), &packed);
    bool is_new = !entry->file[0];
    if (is_new)
        name_anew(store, job, entry->file);
    int status = files_replace(store->folder, entry->file, 0600, &packed);

    if (status == 0 && job->running != text_starts_with(entry->file, RUNNING)) {
        char name[NAME_MAX];
        name_anew(store, job, name);
        if (renameat(store->folder, entry->file, store->folder, name) < 0)
            return -errno;
        text_copy(entry->file, sizeof entry->file, name);
        is_new = true;
    }
    if (is_new && !job->running) {
        store->ended_count++;
        store->ended_bytes += in_pages(packed.length);
    }
    return status;
}

static bool is_due(const struct book_entry *entry, bool everything)
{
    const struct job_watch *watch = &entry->watch;
    return entry->has_changed ||
           (watch->job.running && (everything || watch->job.seconds >= entry->save_at_seconds ||
                                   watch->ledger.entry_count != entry->saved_findings));
}

void job_store_save(struct job_store *store, const struct config *config, struct job_book *book,
                    bool everything)
{
    FOR_EACH_ENTRY(place, book) {
        struct book_entry *entry = *place;
        if (store->folder < 0 || !is_due(entry, everything))
            continue;
        note_outcome(store, save(store, config, book, entry));
        if (store->last_error < 0)
            break; /* the rest would fail too, and all are still due next time */
        /* A crash then costs a third of the evidence against a node at most. Where there is none, there is
         * less to lose. */
        double seconds = entry->watch.job.seconds;
        double pause_seconds = entry->watch.ledger.entry_count > 0 ? seconds / 2 : seconds * 3;
        entry->save_at_seconds = seconds + value_min(value_max(pause_seconds, 0.5), LONGEST_UNSAVED_SECONDS);
        entry->saved_findings = entry->watch.ledger.entry_count;
        entry->has_changed = false;
    }
    if (store->ended_count > STORE_MAX_ENDED + PRUNING_SLACK || store->ended_bytes > STORE_MAX_BYTES)
        prune(store);
}

struct book_entry *job_store_find(struct job_store *store, const struct config *config, const char *id)
{
    char ending[NAME_MAX];
    files_encode_name(ending, sizeof ending, id);
    text_append(ending, sizeof ending, SUFFIX);
    CLEANUP(listing_free) struct listing listing = list_records(store);
    for (int i = listing.count; i-- > 0;) {
        const char *name = listing.files[i]->d_name;
        const char *hyphen = text_starts_with(name, ENDED) ? strchr(name + strlen(ENDED), '-') : NULL;
        if (hyphen && text_equal(hyphen + 1, ending))
            return load(store, config, name);
    }
    return NULL;
}

void job_store_close(struct job_store *store)
{
    fd_release(&store->folder);
    names_free(&store->names);
}
