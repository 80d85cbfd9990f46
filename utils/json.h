/* JSON output, appended field by field to an object that the caller has opened with "{". */
#pragma once

#include "lib/version.h"

void append_number(GString *out, uint64_t number);

/* Starts a field, whose value the caller appends. `key` needs no escaping. */
void field_key(GString *out, const char *key);

void field_number(GString *out, const char *key, uint64_t number);

/* NULL is null. Bytes that are not UTF-8 turn into U+FFFD. */
void field_text(GString *out, const char *key, const char *text);

/* The same, but a path that is not UTF-8 also gets a field KEY_base64. */
void field_path(GString *out, const char *key, const char *path);

/* TIME_DAWN and TIME_NEVER are null. */
void field_time(GString *out, const char *key, int64_t time);

/* All the fields of a version that has its details, under the given path. */
void field_version(GString *out, const struct version *version, const char *path);
