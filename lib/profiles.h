/* The settings in ~/.aws/config and ~/.aws/credentials. No message quotes a line of either. */
#pragma once

#include "lib/base.h"

/* Keeps relative names of files counting from the present working directory. Before any thread. */
void profiles_anchor(void);

/* The path of a file that a variable or a setting names. */
char *profiles_path(const char *named);

/* Reads both files into one table. What the credentials say overrules the config. */
int profiles_read(GHashTable **out);

/*
 * A setting, or NULL. [NAME] and [profile NAME] are both the section NAME. Names are in lower case,
 * and one that is indented beneath `s3 =` is s3.NAME. Each section has a setting named "".
 */
const char *profiles_get(GHashTable *profiles, const char *section, const char *name);
