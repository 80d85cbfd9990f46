#include "utils/import_target.h"

enum {
    BATCH_SIZE = 4 << 20 /* enough files at once to keep the daemon's threads busy */
};

static dev_t mount_device(const char *store)
{
    AUTO(place) place = NULL;
    g_autofree char *mount = NULL;
    g_autofree char *root = NULL;
    struct stat status;
    bool found = place_find(store, (char *[]){NULL}, &place) == 0 &&
                 place_mounted(place, &mount, &root) == 0 && stat(mount, &status) == 0;
    return found ? status.st_dev : 0;
}

static int ask_facts(struct target *target, enum import_style style)
{
    g_autoptr(GVariant) facts = NULL;
    g_autoptr(GVariant) bookmark = NULL;
    TRY(client_call(target->client, "import-facts", g_variant_new("(u)", style), "(xtay)", &facts));
    g_variant_get(facts, "(xt@ay)", &target->last_save, &target->room, &bookmark);
    if (g_variant_get_size(bookmark)) {
        g_free(target->bookmark);
        target->bookmark = g_strndup(g_variant_get_data(bookmark), g_variant_get_size(bookmark));
    }
    if (client_mounted(target->client))
        target->mount = mount_device(target->store);
    return client_now(target->client, &target->now);
}

static bool is_vacant(const char *path)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(GDir) dir = g_dir_open(path, 0, &error);
    return dir ? !g_dir_read_name(dir) : error->code == G_FILE_ERROR_NOENT;
}

int target_open(const char *store, enum import_style style, struct target **out)
{
    AUTO(target) target = g_new(struct target, 1);
    *target = (struct target){
        .now = clock_now(),
        .last_save = TIME_DAWN,
        .bookmark = g_strdup(""),
        .steps = g_byte_array_new(),
    };
    TRY(path_resolve(store, &target->store));
    if (!is_vacant(target->store))
        TRY(target_create(target, style));
    *out = g_steal_pointer(&target);
    return 0;
}

void target_free(struct target *target)
{
    if (target->client)
        client_close(target->client);
    g_byte_array_unref(target->steps);
    g_free(target->bookmark);
    g_free(target->store);
    g_free(target);
}

int target_create(struct target *target, enum import_style style)
{
    if (target->client)
        return 0;
    TRY(client_open_store(target->store, true, &target->client));
    return ask_facts(target, style);
}

int target_close(struct target *target)
{
    return target->client ? client_close(g_steal_pointer(&target->client)) : 0;
}

int target_check_source(const struct target *target, const char *path, dev_t device)
{
    if (target->mount && device == target->mount)
        return fail(-EINVAL, "%s is in the mount of the store itself; import a copy of it", path);
    return 0;
}

int target_begin(struct target *target, enum import_style style)
{
    TRY(target_create(target, style));
    return client_begin(target->client, "import", g_variant_new("(u)", style));
}

static int flush(struct target *target)
{
    TRY(client_send(target->client, FRAME_DATA, bytes_of_array(target->steps)));
    g_byte_array_set_size(target->steps, 0);
    return 0;
}

int target_send(struct target *target, const struct step *step)
{
    step_pack(target->steps, step);
    return target->steps->len >= BATCH_SIZE ? flush(target) : 0;
}

int target_end(struct target *target)
{
    TRY(flush(target));
    TRY(client_send(target->client, FRAME_END, bytes_of("", 0)));
    return client_finish(target->client, NULL, NULL);
}
