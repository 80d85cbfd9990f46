/*
 * For each diagnosis, a store that provokes it. Each is checked, repaired, and checked again, and
 * what the repair could derive must read as it did before.
 */
#include "lib/files.h"
#include "store/check.h"
#include "store/draft.h"
#include "store/lookup.h"
#include "store/object_record.h"
#include "store/query.h"
#include "store/reclaim.h"
#include "tests/ok.h"

#include <stdio.h>

static const struct act NOW = {.when = ACT_NOW};

/* The store has e/f, which was d/f and has three versions; its link g; and the empty e/sub. */
static char *directory;
static struct store *store;
static struct db_batch *batch;
static struct inode dir, sub, file;
static struct entry oldest, current;

static void save(const char *text, struct content *field)
{
    AUTO(draft) draft = NULL;
    OK(draft_of_bytes(store->objects, bytes_of_text(text), field, &draft));
    OK(tree_save(store, &NOW, &file));
}

static int take_oldest(void *context G_GNUC_UNUSED, const struct entry *entry)
{
    if (entry->inode == file.id && !oldest.inode && entry->dir == dir.id)
        oldest = *entry;
    return 0;
}

static void make_store(void)
{
    directory = g_dir_make_tmp("check.XXXXXX", NULL);
    OK(store_open(directory, true, &store));
    dir = sub = (struct inode){.state.mode = S_IFDIR | 0755};
    file = (struct inode){.state.mode = S_IFREG | 0644};
    OK(tree_create(store, &NOW, TOP_INODE, "d", 0, &dir));
    OK(tree_create(store, &NOW, dir.id, "sub", 0, &sub));
    OK(tree_create(store, &NOW, dir.id, "f", TREE_UNSAVED, &file));
    save("one", &file.state.content);
    save("\1a\1b", &file.state.xattrs);
    struct inode other;
    OK(tree_rename(store, &NOW, &(struct tree_move){TOP_INODE, TOP_INODE, "d", "e"}, &dir, &other));
    save("three", &file.state.content);
    OK(tree_link(store, &NOW, file.id, TOP_INODE, "g", 0, &file));

    oldest.inode = 0;
    OK(lookup_all_entries(store, NULL, take_oldest, NULL));
    OK(lookup_entry(store, NULL, dir.id, "f", TIME_NEVER, &current));
}

static void remove_store(void)
{
    OK(store_close(store));
    remove_tree(directory);
    g_free(directory);
}

static void delete_key(enum db_family family, uint8_t kind, uint64_t id)
{
    WRITER(key, KEY_MAX);
    db_delete(batch, family, key_of_id(&key, kind, id));
}

/* Deletes the open entry and the open place of a name. */
static void delete_name(uint64_t parent, const char *name, bool entry_too, bool place_too)
{
    struct entry entry;
    struct place place;
    OK(lookup_entry(store, NULL, parent, name, TIME_NEVER, &entry));
    OK(lookup_open_place(store, NULL, &entry, &place));
    if (entry_too)
        entry_delete(batch, store->salt, &entry);
    if (place_too)
        place_delete(batch, &place);
}

static void garble_table(const char *path)
{
    FILE *table = fopen(path, "r+");
    int byte = fgetc(table);
    rewind(table);
    fputc(~byte, table);
    fclose(table);
}

/* Only the hashes have a table, since nothing else is flushed. */
static void damage_a_table(void)
{
    OK(db_flush(store->db, DB_HASHES));
    g_autoptr(GDir) listing = g_dir_open(db_path(store->db), 0, NULL);
    for (const char *name; (name = g_dir_read_name(listing));) {
        g_autofree char *path = g_build_filename(db_path(store->db), name, NULL);
        if (g_str_has_suffix(name, ".sst"))
            garble_table(path);
    }
}

static void revive_the_promise_of_a_new_file(void)
{
    damage_a_table();
    promise_put(batch, &(struct promise){file.id, TIME_NEVER});
}

static void revive_the_promise_of_an_old_save(void)
{
    damage_a_table();
    promise_put(batch, &(struct promise){file.id, oldest.begin, .state = oldest.state});
}

static void garble_an_inode(void)
{
    WRITER(key, KEY_MAX);
    db_put(batch, DB_TREE, key_of_id(&key, KEY_INODE, file.id), bytes_of_text("?"));
}

static void garble_a_tag(void)
{
    OK(store_set_note(store, "tag/x", bytes_of_text("?")));
}

static void garble_the_rules(void)
{
    OK(store_set_note(store, "rules", bytes_of_text("?")));
}

static void garble_the_removals(void)
{
    OK(store_set_note(store, "local/rewrites", bytes_of_text("?")));
}

static void misfile_a_name(void)
{
    entry_delete(batch, store->salt, &current);
    entry_put(batch, store->salt + 1, &current);
}

static void lose_the_totals(void)
{
    db_delete(batch, DB_TREE, bytes_of((uint8_t[]){KEY_TOTALS}, 1));
}

static void overlap_ended_versions(void)
{
    struct entry last;
    OK(lookup_entry(store, NULL, dir.id, "f", current.begin, &last));
    last.begin = oldest.begin;
    entry_put(batch, store->salt, &last);
}

static void revive_an_old_version(void)
{
    oldest.end = TIME_NEVER;
    entry_put(batch, store->salt, &oldest);
}

static void lose_a_place(void)
{
    delete_name(dir.id, "f", false, true);
}

static void lose_a_current_version(void)
{
    delete_name(dir.id, "f", true, false);
}

static void lose_an_old_version(void)
{
    entry_delete(batch, store->salt, &oldest);
}

static void place_an_unknown_file(const char *name)
{
    struct place place = {file.id + 1, dir.id, .begin = current.begin, .end = TIME_NEVER};
    g_strlcpy(place.name, name, sizeof place.name);
    place_put(batch, &place);
}

static void lose_all_but_a_place(void)
{
    place_an_unknown_file("lost");
}

static void place_two_files_under_one_name(void)
{
    place_an_unknown_file("f");
}

static void lose_a_directory(void)
{
    delete_name(TOP_INODE, "e", true, true);
    delete_key(DB_TREE, KEY_INODE, dir.id);
}

static void put_a_directory_into_its_child(void)
{
    struct entry entry;
    struct place place;
    OK(lookup_entry(store, NULL, TOP_INODE, "e", TIME_NEVER, &entry));
    OK(lookup_open_place(store, NULL, &entry, &place));
    delete_name(TOP_INODE, "e", true, true);
    entry.dir = place.dir = sub.id;
    entry_put(batch, store->salt, &entry);
    place_put(batch, &place);
}

static void lose_an_inode(void)
{
    delete_key(DB_TREE, KEY_INODE, file.id);
}

static void lose_the_top(void)
{
    delete_key(DB_TREE, KEY_INODE, TOP_INODE);
    entry_delete(batch, store->salt, &(struct entry){NO_DIR, "", .end = TIME_NEVER});
}

static void revive_an_old_inode(void)
{
    file.serial = oldest.serial;
    file.state = oldest.state;
    inode_put(batch, &file);
}

static void set_hard_links_at_odds(void)
{
    current.state.uid++;
    entry_put(batch, store->salt, &current);
    OK(lookup_entry(store, NULL, TOP_INODE, "g", TIME_NEVER, &current));
    current.state.gid++;
    entry_put(batch, store->salt, &current);
}

static void orphan_a_directory(void)
{
    delete_name(dir.id, "sub", true, true);
}

static void misname_an_inode(void)
{
    file.name[0] = 'x';
    inode_put(batch, &file);
}

static void miscount_links(void)
{
    file.links++;
    inode_put(batch, &file);
}

static void miscount_files(void)
{
    store->totals.summary.files++;
    totals_put(batch, &store->totals);
}

static void lose_object(const struct content *content)
{
    struct object_key key = object_key(content->root);
    db_delete(batch, DB_OBJECTS, KEY_BYTES(key));
}

static void change_a_byte_of_content(void)
{
    struct object_key key = object_key(oldest.state.content.root);
    AUTO(db_value) value = NULL;
    OK(db_get(store->db, NULL, DB_OBJECTS, KEY_BYTES(key), &value));
    struct bytes record = db_value_bytes(value);
    g_autofree uint8_t *copy = g_memdup2(record.data, record.size);
    copy[record.size - 1] ^= 1;
    db_put(batch, DB_OBJECTS, KEY_BYTES(key), bytes_of(copy, record.size));
}

static void lose_xattrs(void)
{
    lose_object(&current.state.xattrs);
}

static void lose_the_newest_object(void)
{
    lose_object(&current.state.content);
}

static void end_a_version_in_the_index_alone(void)
{
    struct interval interval = entry_interval(&current);
    interval.end = store_tick(store);
    index_end(store->index, batch, &interval);
}

static void index_what_never_was(void)
{
    struct entry entry = {dir.id, "ghost", store_tick(store), TIME_NEVER, .state = current.state};
    struct interval interval = entry_interval(&entry);
    index_begin(store->index, batch, &interval);
}

static void garble_the_index(void)
{
    OK(store_reindex(store, 1, NULL));
    for (uint8_t generation = 0; generation < 2; generation++)
        db_put(batch, DB_MRST, bytes_of((uint8_t[]){generation, 'l', 0}, 3), bytes_of_text("?"));
}

enum outcome {
    WHOLE,     /* every version is as it was */
    REWRITTEN, /* none is lost, but there may be more */
    LOSS,
    DAMAGE, /* content stays damaged */
};

static const struct damage {
    const char *name;
    void (*inflict)(void);
    const char *path; /* that the diagnosis names */
    enum diagnosis diagnosis;
    enum outcome outcome;
} DAMAGES[] = {
#define CASE(function, diagnosis, path, outcome)                                                   \
    {                                                                                              \
        G_STRINGIFY(function), function, path, diagnosis, outcome                                  \
    }
    CASE(damage_a_table, FAULT_SALVAGED, NULL, WHOLE),
    CASE(revive_the_promise_of_a_new_file, FAULT_SALVAGED, NULL, WHOLE),
    CASE(revive_the_promise_of_an_old_save, FAULT_SALVAGED, NULL, WHOLE),
    CASE(damage_a_table, FAULT_UNREADABLE, NULL, WHOLE),
    CASE(garble_an_inode, FAULT_MALFORMED, NULL, LOSS),
    CASE(garble_a_tag, FAULT_MALFORMED, NULL, LOSS),
    CASE(garble_the_rules, FAULT_MALFORMED, NULL, LOSS),
    CASE(garble_the_removals, FAULT_MALFORMED, NULL, LOSS),
    CASE(misfile_a_name, FAULT_MISFILED, "e/f", WHOLE),
    CASE(lose_the_totals, FAULT_WRONG_TOTALS, NULL, WHOLE),
    CASE(overlap_ended_versions, FAULT_OVERLAP, "d/f", WHOLE),
    CASE(revive_an_old_version, FAULT_OVERLAP, "e/f", WHOLE),
    CASE(lose_a_place, FAULT_NO_PLACE, "e/f", WHOLE),
    CASE(lose_a_current_version, FAULT_NO_ENTRY, "e/f", WHOLE),
    CASE(lose_an_old_version, FAULT_NO_ENTRY, "d/f", LOSS),
    CASE(lose_all_but_a_place, FAULT_NO_ENTRY, "e/lost", LOSS),
    CASE(place_two_files_under_one_name, FAULT_NO_ENTRY, "e/f", WHOLE),
    CASE(lose_a_directory, FAULT_NO_DIRECTORY, "<inode 2>/f", LOSS),
    CASE(put_a_directory_into_its_child, FAULT_LOOP, "<inode 3>/e", LOSS),
    CASE(lose_an_inode, FAULT_NO_INODE, "g", WHOLE),
    CASE(lose_the_top, FAULT_NO_INODE, ".", LOSS),
    CASE(revive_an_old_inode, FAULT_WRONG_STATE, "e/f", WHOLE),
    CASE(set_hard_links_at_odds, FAULT_WRONG_STATE, "e/f", REWRITTEN),
    CASE(orphan_a_directory, FAULT_NO_NAME, "e/sub", WHOLE),
    CASE(misname_an_inode, FAULT_WRONG_NAME, "e/f", WHOLE),
    CASE(miscount_links, FAULT_WRONG_LINKS, "g", WHOLE),
    CASE(miscount_files, FAULT_WRONG_TOTALS, NULL, WHOLE),
    CASE(change_a_byte_of_content, FAULT_CONTENT, "d/f", DAMAGE),
    CASE(lose_xattrs, FAULT_XATTRS, "g", DAMAGE),
    CASE(lose_the_newest_object, FAULT_ID_FLOOR, NULL, DAMAGE),
    CASE(end_a_version_in_the_index_alone, FAULT_INDEX_LACKS, "e/f", WHOLE),
    CASE(index_what_never_was, FAULT_INDEX_INVENTS, "e/ghost", WHOLE),
    CASE(garble_the_index, FAULT_INDEX_DAMAGED, NULL, WHOLE),
};

struct findings {
    const struct damage *damage;
    unsigned expected, all, lost, mendable_left, content_left;
};

static int take_fault(void *context, const struct fault *fault)
{
    struct findings *findings = context;
    g_test_message("%d %s %s: %s", fault->fate, diagnoses[fault->diagnosis].name,
                   fault->path ? fault->path : "-", fault->detail ? fault->detail : "-");
    bool mendable = diagnoses[fault->diagnosis].mending != MEND_NEVER;
    findings->all++;
    findings->expected += fault->fate == FATE_FOUND &&
                          fault->diagnosis == findings->damage->diagnosis &&
                          g_strcmp0(fault->path, findings->damage->path) == 0;
    findings->lost += fault->fate == FATE_LOST;
    findings->mendable_left += fault->fate == FATE_REMAINS && mendable;
    findings->content_left += fault->fate == FATE_REMAINS && !mendable;
    return 0;
}

static struct findings run(__typeof__(store_check) *action, const struct damage *damage)
{
    struct findings findings = {damage};
    struct check_summary summary;
    OK(action(store, &(struct check_request){true, take_fault, &findings}, &summary));
    return findings;
}

static int add_row(void *rows, const struct version *version)
{
    g_string_append_printf(rows, "%" PRId64 " %" PRId64 " %s %" PRIu64 "\n", version->begin,
                           version->end, version->path, version->state.content.root);
    return 0;
}

static char *all_rows(void)
{
    GString *rows = g_string_new(NULL);
    AUTO(history) history = NULL;
    OK(history_open(store, TIME_NEVER, &history));
    struct query query = {WINDOW_ALL, .types = UINT16_MAX, .details = true};
    OK(query_visit_sorted(history, &query, add_row, rows));
    return g_string_free(rows, false);
}

static void reopen(enum store_purpose purpose)
{
    store_close(store);
    OK(store_open_for(directory, purpose, &store));
}

static void test_damage(const void *data)
{
    const struct damage *damage = data;
    make_store();
    g_autofree char *before = all_rows();
    g_assert_cmpuint(run(store_check, damage).all, ==, 0);

    batch = db_batch_new(store->db);
    damage->inflict();
    OK(db_write(batch));
    db_batch_free(batch);
    if (damage->diagnosis == FAULT_ID_FLOOR)
        reopen(STORE_TO_USE);
    if (damage->diagnosis != FAULT_SALVAGED)
        g_assert_cmpuint(run(store_check, damage).expected, >, 0);

    /* Closing would write the totals again. */
    store->unmended = damage->inflict == lose_the_totals;
    reopen(STORE_TO_REPAIR);
    struct findings repair = run(store_repair, damage);
    g_assert_true(repair.expected > 0 || damage->diagnosis == FAULT_UNREADABLE);
    g_assert_cmpuint(repair.mendable_left, ==, 0);
    g_assert_cmpint(repair.content_left > 0, ==, damage->outcome == DAMAGE);
    g_assert_cmpint(repair.lost > 0, ==, damage->outcome == LOSS);

    reopen(STORE_TO_USE);
    g_autofree char *after = all_rows();
    if (damage->outcome == WHOLE || damage->outcome == DAMAGE)
        g_assert_cmpstr(after, ==, before);
    OK(tree_inode(store, file.id, &file));
    g_assert_cmpuint(file.links, ==, 2);
    save("four", &file.state.content);
    g_assert_cmpuint(file.state.content.root, >, current.state.content.root);
    g_assert_cmpint(run(store_check, damage).all > 0, ==, damage->outcome == DAMAGE);
    remove_store();
}

static void test_every_diagnosis_is_provoked(void)
{
    bool provoked[DIAGNOSES] = {0};
    for (size_t i = 0; i < G_N_ELEMENTS(DAMAGES); i++)
        provoked[DAMAGES[i].diagnosis] = true;
    for (enum diagnosis diagnosis = 0; diagnosis < DIAGNOSES; diagnosis++)
        if (!provoked[diagnosis])
            g_error("no store provokes %s", diagnoses[diagnosis].name);
}

static void set_record_kind(uint64_t id, enum record_kind kind)
{
    struct object_key key = object_key(id);
    AUTO(db_value) value = NULL;
    OK(db_get(store->db, NULL, DB_OBJECTS, KEY_BYTES(key), &value));
    struct bytes record = db_value_bytes(value);
    g_autofree uint8_t *changed = g_memdup2(record.data, record.size);
    changed[0] = kind;
    AUTO(db_batch) change = db_batch_new(store->db);
    db_put(change, DB_OBJECTS, KEY_BYTES(key), bytes_of(changed, record.size));
    OK(db_write(change));
}

static int reclaim(void)
{
    TIDYING(store);
    return store_reclaim(store, NULL, RECLAIM_NOW, NULL, &(struct reclaimed){0});
}

static void test_a_list_that_passes_for_a_chunk_keeps_what_it_lists(void)
{
    make_store();
    {
        AUTO(draft) draft = draft_new(store->objects, NULL);
        OK(draft_write(draft, OBJECT_SIZE_MAX / 2, bytes_of_text("after a hole")));
        OK(draft_save(draft, &file.state.content));
        OK(tree_save(store, &NOW, &file));
    }
    uint64_t root = file.state.content.root;
    save("four", &file.state.content);

    set_record_kind(root, RECORD_PLAIN);
    g_assert_cmpint(reclaim(), ==, -EIO);
    set_record_kind(root, RECORD_LIST);
    OK(reclaim());
    g_assert_cmpuint(run(store_check, DAMAGES).all, ==, 0);
    remove_store();
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/every-diagnosis-is-provoked", test_every_diagnosis_is_provoked);
    g_test_add_func("/a-list-that-passes-for-a-chunk-keeps-what-it-lists",
                    test_a_list_that_passes_for_a_chunk_keeps_what_it_lists);
    for (const struct damage *damage = DAMAGES; damage < DAMAGES + G_N_ELEMENTS(DAMAGES);
         damage++) {
        g_autofree char *name =
            g_strdup_printf("/%s/%s", diagnoses[damage->diagnosis].name, damage->name);
        g_test_add_data_func(name, damage, test_damage);
    }
    return g_test_run();
}
