/* Talking to the person who runs a command, on standard error. */
#pragma once

#include "lib/base.h"

/* Whether it is a terminal that can colour and redraw a line. */
bool takes_escapes(int fd);

/* Appends `text` with whatever a terminal would act on, or could not show, as an escape. */
void append_harmless(GString *out, const char *text);

/* Appends `text` as a field for a script: with tab, newline and backslash as escapes. */
void append_field(GString *out, const char *text);

/* A size for a person, such as "1.5 GiB", in ASCII. */
char *size_words(uint64_t bytes);
void append_size(GString *out, uint64_t bytes);

/* Prints "pastfs: " and a harmless line. */
void note(const char *format, ...) G_GNUC_PRINTF(1, 2);

/* Draws progress on a terminal, a few times a second, and nothing elsewhere. */
extern const struct progress terminal_progress;

/* Wipes the progress line. A note does so by itself. */
void progress_clear(void);

/* Asks a question. Fails if the answer is no, or there is no terminal to ask on. */
int confirm(const char *format, ...) G_GNUC_PRINTF(1, 2);
