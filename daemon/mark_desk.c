/* Takes in marks. */
#include "mark_desk.h"

#include <errno.h>

#define MOST_WAITING 1024
#define MOST_WAITING_OF_A_USER 128
#define MOST_TICKS_WAITED 3

static struct book_entry *running_job(const struct job_book *book, const char *id)
{
    struct book_entry *entry = job_book_find(book, id);
    return entry && entry->watch.job.running ? entry : NULL;
}

/* Gives -EAGAIN while the job or its owner is not known. */
static int deliver(struct job_book *book, const struct job_mark *mark)
{
    struct book_entry *entry = running_job(book, mark->job);
    entry = entry ? entry : running_job(book, mark->cgroup_job);
    if (!entry)
        return -EAGAIN;
    /* Until a process of the user's is seen, the owner is taken to be root, or nobody. */
    if (mark->uid != 0 && entry->watch.job.uid != mark->uid)
        return entry->watch.owner_is_fixed || entry->watch.job.uid > 0 ? -EPERM : -EAGAIN;
    marks_add(&entry->watch.marks, job_watch_age(&entry->watch, mark->uptime_seconds), mark->label);
    return 0;
}

int mark_desk_take(struct mark_desk *desk, struct job_book *book, const struct job_mark *mark)
{
    int status = deliver(book, mark);
    if (status != -EAGAIN)
        return status;
    size_t own = 0;
    FOR_EACH_ITEM(const struct job_mark, waiting, desk->waiting, desk->count)
        own += waiting->uid == mark->uid;
    if (desk->count == MOST_WAITING || own == MOST_WAITING_OF_A_USER)
        return -ENOBUFS;
    desk->waiting = alloc_grow(desk->waiting, &desk->capacity, desk->count + 1, sizeof *mark);
    desk->waiting[desk->count++] = *mark;
    return 0;
}

void mark_desk_tick(struct mark_desk *desk, struct job_book *book)
{
    size_t kept = 0;
    FOR_EACH_ITEM(struct job_mark, mark, desk->waiting, desk->count)
        if (deliver(book, mark) == -EAGAIN && ++mark->ticks_waited < MOST_TICKS_WAITED)
            desk->waiting[kept++] = *mark;
    desk->count = kept;
}

void mark_desk_free(struct mark_desk *desk)
{
    free(desk->waiting);
    *desk = (struct mark_desk){0};
}
