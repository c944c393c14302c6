/* The jobs that the daemon follows, and those that it remembers. */
#pragma once

#include <nodelag/job_watch.h>
#include <nodelag/json.h>

#define BOOK_MAX_RUNNING 1024
#define BOOK_MAX_FINISHED 100

struct book_entry {
    struct job_watch watch;
    bool is_held;   /* root started it, so it runs until root ends it, with processes or without */
    bool is_closed; /* root ended it, so what is left of its processes does not revive it */
    int64_t ended_ns;
};

/* A zeroed struct is empty. */
struct job_book {
    struct book_entry **entries; /* oldest first */
    size_t count, capacity;
    struct job_scratch scratch;
    struct report node; /* the latest window's, without any job's findings */
    char last_ended[JOB_ID_SIZE];
};

/* Judges every running job on the latest window. `held` is the node's findings from before it. */
void job_book_tick(struct job_book *book, const struct window *window, const struct config *config,
                   const struct report *held, struct report *node_and_jobs);

/* NULL if the book is full. */
struct book_entry *job_book_start(struct job_book *book, const char *id, int64_t began_ns,
                                  const struct sample *found, const struct report *held);
void job_book_end(struct job_book *book, struct book_entry *entry, int64_t now_ns);

/* The latest of that id, or NULL. */
struct book_entry *job_book_find(const struct job_book *book, const char *id);

/* What anyone may know of every job. */
json_object *job_book_list(struct job_book *book, const struct config *config);
void job_book_free(struct job_book *book);
