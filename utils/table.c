#include "utils/table.h"

#include "utils/terminal.h"

#include <stdio.h>
#include <unistd.h>

enum {
    GUTTER = 2
};

struct table {
    const char *alignment;
    size_t columns;
    GPtrArray *cells; /* row by row */
    bool piped;
    int widths[];
};

struct table *table_new(const char *alignment)
{
    size_t columns = strlen(alignment);
    struct table *table = g_malloc0(sizeof *table + columns * sizeof *table->widths);
    *table = (struct table){alignment, columns, g_ptr_array_new_with_free_func(g_free)};
    return table;
}

struct table *table_for_output(const char *alignment, const char *const *header)
{
    struct table *table = table_new(alignment);
    table->piped = !isatty(STDOUT_FILENO);
    if (!table->piped)
        table_add(table, header);
    return table;
}

void table_free(struct table *table)
{
    g_ptr_array_unref(table->cells);
    g_free(table);
}

static int width_of(const char *text)
{
    int width = 0;
    for (; *text; text = g_utf8_next_char(text)) {
        gunichar character = g_utf8_get_char(text);
        width += g_unichar_iszerowidth(character) ? 0 : 1 + g_unichar_iswide(character);
    }
    return width;
}

void table_add(struct table *table, const char *const *cells)
{
    for (size_t column = 0; column < table->columns; column++) {
        GString *cell = g_string_new(NULL);
        (table->piped ? append_field : append_harmless)(cell, cells[column]);
        int width = table->piped ? 0 : width_of(cell->str);
        table->widths[column] = MAX(table->widths[column], width);
        g_ptr_array_add(table->cells, g_string_free(cell, false));
    }
}

size_t table_rows(const struct table *table)
{
    return table->cells->len / table->columns;
}

void table_draw(struct table *table, GString *out)
{
    for (size_t i = 0; i < table->cells->len; i++) {
        const char *cell = table->cells->pdata[i];
        size_t column = i % table->columns;
        if (table->piped) {
            g_string_append_printf(out, "%s%c", cell, column + 1 < table->columns ? '\t' : '\n');
            continue;
        }
        int spare = table->widths[column] - width_of(cell);
        int before = table->alignment[column] == 'r' ? spare : 0;

        g_string_append_printf(out, "%*s%s", before, "", cell);
        if (column + 1 < table->columns)
            g_string_append_printf(out, "%*s", spare - before + GUTTER, "");
        else
            g_string_append_c(out, '\n');
    }
    g_ptr_array_set_size(table->cells, 0);
}

void table_print(struct table *table)
{
    g_autoptr(GString) text = g_string_new(NULL);
    table_draw(table, text);
    fputs(text->str, stdout);
}
