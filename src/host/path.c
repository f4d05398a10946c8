#include "host/path.h"

#include <glib.h>
#include <string.h>

char *path_absolute(const char *path, const char *folder)
{
    g_autofree char *current = folder == NULL ? g_get_current_dir() : NULL;
    g_autofree char *whole = g_strconcat(*path == '/' ? "" : folder ?: current, "/", path, NULL);
    g_auto(GStrv) names = g_strsplit(whole, "/", -1);
    GString *result = g_string_new(NULL);
    for (char **name = names; *name != NULL; name++) {
        const char *last_slash = strrchr(result->str, '/');
        if (strcmp(*name, "..") == 0)
            g_string_truncate(result, last_slash != NULL ? (gsize)(last_slash - result->str) : 0);
        else if (**name != '\0' && strcmp(*name, ".") != 0)
            g_string_append_printf(result, "/%s", *name);
    }
    return g_string_free(g_string_append(result, result->len == 0 ? "/" : ""), FALSE);
}
