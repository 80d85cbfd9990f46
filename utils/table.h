/* Text in aligned columns, for a terminal. */
#pragma once

#include "lib/base.h"

struct table;

/* `alignment` has a letter for each column: l for left, r for right. It must outlast the table. */
struct table *table_new(const char *alignment);
void table_free(struct table *table);
DEFINE_AUTO(table, table_free)

/* A table for standard output. Unless that is a terminal, it has tabs and no `header`. */
struct table *table_for_output(const char *alignment, const char *const *header);

/* Adds a row, with a cell for each column. The cells are made harmless. */
void table_add(struct table *table, const char *const *cells);

/* How many rows wait to be drawn. */
size_t table_rows(const struct table *table);

/* Appends the waiting rows. Columns never narrow, so that later rows line up as far as they can. */
void table_draw(struct table *table, GString *out);

/* Draws the waiting rows on standard output. */
void table_print(struct table *table);
