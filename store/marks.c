#include "store/marks.h"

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

int marks_add(struct marks *marks, struct ref ref)
{
    if (ref.id == 0)
        return 0;
    id_set_add(marks->ids, ref.id);
    if (ref.height == 0 || !id_set_add(marks->followed, ref.id))
        return 0;
    AUTO(object) list = NULL;
    TRY(objects_list(marks->objects, ref, &list));
    for (size_t i = 0; list && i < list->length; i++)
        TRY(marks_add(marks, list->refs[i]));
    return 0;
}

const struct id_set *marks_ids(const struct marks *marks)
{
    return marks->ids;
}
