#include "lib/format_file.h"

#include <fcntl.h>
#include <unistd.h>

int64_t format_file_read(int directory)
{
    char text[64] = "";
    AUTO_FD file = openat(directory, FORMAT_FILE, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (file < 0 || read(file, text, sizeof text - 1) < 0)
        return -1;
    guint64 format = 0;
    if (g_str_has_prefix(g_strchomp(text), FORMAT_PREFIX))
        g_ascii_string_to_unsigned(text + strlen(FORMAT_PREFIX), 10, 1, G_MAXUINT, &format, NULL);
    return (int64_t)format;
}
