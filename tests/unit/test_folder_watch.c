/* The daemon's cheap look at a folder misses no change. */
#include "tree.h"

#include <nodelag/files.h>
#include <poll.h>
#include <stdio.h>
#include <unistd.h>

#define STATE_DIRECTORIES 5

static bool has_changed(struct folder_watch *watches, const struct tree *t, int state)
{
    return files_folder_changed(&watches[state], tree_path(t, (char[]){(char)('0' + state), '\0'}).text,
                                "clean");
}

/* All at once, since a folder takes two seconds to settle. */
TREE_TEST(every_kind_of_change_to_a_settled_folder_is_seen)
{
    static const char *const files[] = {"0/clean/a", "1/clean/a", "1/new",  "2/other",
                                        "3/clean/a", "4/clean/a", "4/new/a"};
    for (size_t i = 0; i < ARRAY_LENGTH(files); i++)
        tree_write(t, files[i], "");
    tree_remove(t, "3/clean/a");
    struct folder_watch watches[STATE_DIRECTORIES] = {0};
    for (int state = 0; state < STATE_DIRECTORIES; state++)
        while (has_changed(watches, t, state))
            poll(NULL, 0, 50);

    tree_write(t, "0/clean/b", "");
    assert_int_equal(rename(tree_path(t, "1/new").text, tree_path(t, "1/clean/a").text), 0);
    tree_write(t, "2/clean/a", "");
    assert_int_equal(rmdir(tree_path(t, "3/clean").text), 0);
    assert_int_equal(rename(tree_path(t, "4/clean").text, tree_path(t, "4/old").text), 0);
    assert_int_equal(rename(tree_path(t, "4/new").text, tree_path(t, "4/clean").text), 0);
    for (int state = 0; state < STATE_DIRECTORIES; state++) {
        assert_true(has_changed(watches, t, state));
        files_stop_watching(&watches[state]);
    }
}
