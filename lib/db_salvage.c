/* Salvage works on clones of the database, which are made of hard links. */
#include "lib/db_salvage.h"

#include "lib/db_logs.h"
#include "lib/db_manifest.h"
#include "lib/db_private.h"
#include "lib/db_salvage_tables.h"
#include "lib/db_witness.h"
#include "lib/files.h"
#include "lib/times.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#define WORK_SUFFIX ".salvage"
#define TABLE_SUFFIX ".sst"

/* The mark has a line for each thing that was salvaged, which starts with one of these. */
#define UNMENDED_FILE "unmended"
enum {
    LINE_LOSSY = '-',
    LINE_LOSSLESS = '='
};

struct salvage {
    const char *path;
    char *work, *old, *new, *aside;
    GString *lines;
};

void db_remove_salvage_work(const char *path)
{
    g_autofree char *work = g_strconcat(path, WORK_SUFFIX, NULL);
    remove_tree(work);
}

/* Root may be mending another's store. */
static int make_directory(const struct salvage *salvage, const char *path)
{
    struct stat model;
    if (stat(salvage->path, &model) != 0 || (mkdir(path, ACCESSPERMS) != 0 && errno != EEXIST) ||
        (geteuid() == 0 && lchown(path, model.st_uid, model.st_gid) != 0))
        return fail_errno("cannot create %s", path);
    return 0;
}

/* A file that is missing is passed over. */
static int link_file(const char *from, const char *to, const char *name)
{
    g_autofree char *source = g_build_filename(from, name, NULL);
    g_autofree char *target = g_build_filename(to, name, NULL);
    if (link(source, target) != 0 && errno != ENOENT && errno != EEXIST)
        return fail_errno("cannot link %s to %s", source, target);
    return 0;
}

static int link_files(const char *from, const char *to, const char *suffix)
{
    g_autoptr(GDir) listing = g_dir_open(from, 0, NULL);
    if (!listing)
        return fail_errno("cannot read %s", from);
    for (const char *name; (name = g_dir_read_name(listing));)
        if (g_str_has_suffix(name, suffix))
            TRY(link_file(from, to, name));
    return 0;
}

/* `name` is the damaged file, or NULL. */
static int note(struct salvage *salvage, const char *name, bool lossy, const char *what)
{
    g_autofree char *aside = g_path_get_basename(salvage->aside);
    g_string_append_printf(salvage->lines, "%c%s; what there was is in %s\n",
                           lossy ? LINE_LOSSY : LINE_LOSSLESS, what, aside);
    TRY(make_directory(salvage, salvage->aside));
    return name ? link_file(salvage->path, salvage->aside, name) : 0;
}

static int note_lost_log(struct salvage *salvage)
{
    TRY(note(salvage, NULL, true, "a part of the log of the latest saves is lost"));
    return link_files(salvage->path, salvage->aside, LOG_SUFFIX);
}

static int note_lost_table(struct salvage *salvage, const struct stored_table *table)
{
    g_autofree char *what = g_strdup_printf("%s of the table %s, of the family '%s', is lost",
                                            table->has_readable_keys ? "a part" : "all",
                                            table->name, db_family_name(table->family));
    return note(salvage, table->name, table->family <= DB_HISTORY, what);
}

static int clone_database(struct salvage *salvage, const char *from, const char *to)
{
    TRY(make_directory(salvage, to));
    TRY(link_files(from, to, TABLE_SUFFIX));
    TRY(link_files(from, to, LOG_SUFFIX));
    TRY(link_file(from, to, LOGS_KEPT_FILE));

    g_autofree char *name = NULL;
    g_autoptr(GBytes) manifest = witness_mended_manifest(from, &name);
    if (manifest) {
        TRY(note(salvage, name, false, "the list of files is restored from its copy"));
    } else {
        name = manifest_name(from);
        manifest = name ? read_file_in(from, name) : NULL;
    }
    if (!manifest)
        return fail(-EIO, "the list of files in %s is lost, and so is its copy", from);
    return manifest_install(to, name, bytes_of_block(manifest));
}

/* A manifest that has lost its end does not know the latest tables, and opening unlinks those. */
static int keep_unlisted_tables(struct salvage *salvage)
{
    g_autoptr(GDir) listing = g_dir_open(salvage->path, 0, NULL);
    for (const char *name; listing && (name = g_dir_read_name(listing));) {
        g_autofree char *ours = g_build_filename(salvage->path, name, NULL);
        g_autofree char *theirs = g_build_filename(salvage->new, name, NULL);
        struct stat before, after;
        if (g_str_has_suffix(name, TABLE_SUFFIX) && stat(ours, &before) == 0 &&
            (stat(theirs, &after) != 0 || after.st_ino != before.st_ino))
            TRY(link_file(salvage->path, salvage->aside, name));
    }
    return 0;
}

static int swap(struct salvage *salvage)
{
    g_autoptr(GBytes) earlier = read_file_in(salvage->path, UNMENDED_FILE);
    if (earlier && g_bytes_get_size(earlier) > 0)
        g_string_prepend_len(salvage->lines, g_bytes_get_data(earlier, NULL),
                             (gssize)g_bytes_get_size(earlier));
    g_autofree char *parent = g_path_get_dirname(salvage->path);
    TRY(write_file_in(salvage->new, UNMENDED_FILE, bytes_of_text(salvage->lines->str)));
    TRY(sync_path(salvage->aside));
    TRY(sync_path(parent));
    if (renameat2(AT_FDCWD, salvage->new, AT_FDCWD, salvage->path, RENAME_EXCHANGE) != 0)
        return fail_errno("cannot replace %s", salvage->path);
    return sync_path(parent);
}

/* What an ordinary opening can put right is no damage. */
static bool is_refused_as_corrupt(const char *path)
{
    AUTO(db) db = NULL;
    int result = db_open(path, false, &db);
    return result == -EIO && strstr(failure(result), "Corruption");
}

static int run(struct salvage *salvage, bool derived_only)
{
    TRY(derived_only ? db_vouch(salvage->path) : 0);
    bool refused = is_refused_as_corrupt(salvage->path);
    TRY(make_directory(salvage, salvage->work));
    TRY(clone_database(salvage, salvage->path, salvage->new));
    if (db_falls_short(salvage->new, witness_synced(salvage->path)))
        TRY(note_lost_log(salvage));

    g_autoptr(GPtrArray) tables = NULL;
    TRY(tables_find_damaged(salvage->new, salvage->work, derived_only, &tables));
    for (guint i = 0; i < tables->len; i++)
        TRY(note_lost_table(salvage, tables->pdata[i]));

    /* RocksDB itself refuses damage in a log that is older than some family's tables. */
    if (salvage->lines->len == 0 && refused && !derived_only)
        TRY(note_lost_log(salvage));
    if (salvage->lines->len == 0)
        return 0;
    TRY(keep_unlisted_tables(salvage));
    TRY(clone_database(salvage, salvage->new, salvage->old));
    TRY(tables_replace(tables, salvage->old, salvage->new));
    return swap(salvage);
}

int db_salvage(const char *path, bool derived_only)
{
    char now[TIME_TEXT_MAX];
    time_format(clock_now(), TIME_NAME, now);
    g_autofree char *parent = g_path_get_dirname(path);
    g_autofree char *aside = g_strconcat(parent, "/" DAMAGED_PREFIX, now, NULL);
    g_autofree char *work = g_strconcat(path, WORK_SUFFIX, NULL);
    g_autofree char *old = g_build_filename(work, "old", NULL);
    g_autofree char *new = g_build_filename(work, "new", NULL);
    g_autoptr(GString) lines = g_string_new(NULL);
    int result = run(&(struct salvage){path, work, old, new, aside, lines}, derived_only);
    remove_tree(work);
    return result;
}

bool db_is_unmended(const char *path)
{
    g_autofree char *mark = g_build_filename(path, UNMENDED_FILE, NULL);
    return access(mark, F_OK) == 0;
}

int db_mark_unmended(const char *path)
{
    return db_is_unmended(path) ? 0 : write_file_in(path, UNMENDED_FILE, bytes_of_text(""));
}

int db_mark_mended(const char *path)
{
    g_autofree char *mark = g_build_filename(path, UNMENDED_FILE, NULL);
    if (unlink(mark) != 0)
        return errno == ENOENT ? 0 : fail_errno("cannot remove %s", mark);
    return sync_path(path);
}

int db_visit_salvaged(const char *path, salvage_visitor *visit, void *context)
{
    g_autoptr(GBytes) mark = read_file_in(path, UNMENDED_FILE);
    const char *text = mark ? g_bytes_get_data(mark, NULL) : ""; /* a NUL follows it */
    g_auto(GStrv) lines = g_strsplit(text, "\n", -1);
    for (char **line = lines; *line && **line; line++)
        TRY(visit(context, *line + 1, **line != LINE_LOSSLESS));
    return 0;
}
