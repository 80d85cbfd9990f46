/* Prints versions as rows on standard output. A reader that has gone away is -EPIPE. */
#pragma once

#include "lib/version.h"

enum row_form {
    ROWS_TEXT, /* tab-separated fields; on a terminal, unless `nul`, a table */
    ROWS_JSON,
    ROWS_PATHS,
};

/* The strings must outlast the printer. */
struct row_style {
    enum row_form form;
    bool nul;                /* end rows with NUL, and escape nothing */
    bool enders;             /* the table names who ended a version, not who began it */
    const char *relative_to; /* a directory from the top, or NULL */
    const char *mount;       /* for ROWS_PATHS: a mount point, and the directory that it shows */
    const char *root;
};

struct printer;

struct printer *printer_new(const struct row_style *style);
void printer_free(struct printer *printer);
DEFINE_AUTO(printer, printer_free)

/* Whether the rows must come with their details. */
bool printer_needs_details(const struct printer *printer);

/* A version_visitor, whose context is the printer. Rows are held back until printer_flush(). */
int printer_row(void *context, const struct version *version);
int printer_flush(struct printer *printer);

/* The same with a leading field: + for a version that began, - for one that ended. */
int printer_event(struct printer *printer, bool ended, const struct version *version);

/* Writes to standard output at once, and empties `text`. */
int print_text(GString *text);

/* The types of file, with the letters that find(1) gives them. The list ends with a mode of 0. */
extern const struct file_type {
    uint32_t mode;
    char letter;
    const char *word;
} file_types[];

char type_letter(uint32_t mode);
