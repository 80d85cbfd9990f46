#include "store/marks.h"

#include "store/objects_internal.h"

struct marks {
    struct objects *objects;
    struct id_set *ids;
    struct id_set *followed; /* roots and lists whose refs are marked too */
};

struct marks *marks_new(struct objects *objects)
{
    struct marks *marks = g_new(struct marks, 1);
    *marks = (struct marks){objects, id_set_new(), id_set_new()};
    return marks;
}

void marks_free(struct marks *marks)
{
    id_set_free(marks->ids);
    id_set_free(marks->followed);
    g_free(marks);
}

int marks_add_ref(struct marks *marks, struct ref ref, uint64_t *stored)
{
    if (ref.id == 0)
        return 0;
    bool weigh = id_set_add(marks->ids, ref.id) && stored;
    bool follow = ref.height > 0 && id_set_add(marks->followed, ref.id);
    if (!weigh && !follow)
        return 0;

    AUTO(db_value) value = NULL;
    struct record record;
    TRY(objects_record(marks->objects, ref.id, &value, &record));
    if (weigh)
        *stored += db_value_bytes(value).size;
    if (record.kind != RECORD_LIST)
        return ref_check(ref, chunk_ref(ref.id, record.size));

    AUTO(object) list = NULL;
    TRY(objects_decode(marks->objects, ref.id, &record, &list));
    TRY(ref_check(ref, list->ref));
    for (size_t i = 0; i < list->length; i++)
        TRY(marks_add_ref(marks, list->refs[i], stored));
    return 0;
}

int marks_add(struct marks *marks, const struct content *content, uint64_t *stored)
{
    return marks_add_ref(marks, ref_of(content), stored);
}

bool marks_have(const struct marks *marks, const struct content *content)
{
    return id_set_has(marks->ids, content->root);
}

const struct id_set *marks_ids(const struct marks *marks)
{
    return marks->ids;
}
