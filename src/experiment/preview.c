/* Shows what an experiment would run, from the very values that the runner takes. */
#include "experiment/reproduction.h"

#include "experiment/files.h"
#include "experiment/record.h"
#include "experiment/supplies.h"
#include "render/words.h"

#include <string.h>

/* As a shell would take it. Nothing can hide in it: no line break, no escape code, and no long run of blanks. */
static void append_word(GString *out, const char *before, const char *word)
{
    g_autofree char *printable = words_printable(word);
    g_autofree char *quoted = words_quoted(word);
    g_string_append(out, before);
    if (strcmp(printable, word) == 0 && !strstr(word, "        ")) {
        g_string_append(out, quoted);
        return;
    }
    g_string_append(out, "$'");
    for (const char *at = word; *at; at++) {
        if (*at == '\n' || *at == '\t')
            g_string_append(out, *at == '\n' ? "\\n" : "\\t");
        else if (!g_ascii_isprint(*at) || (*at == ' ' && at[1] == ' '))
            g_string_append_printf(out, "\\x%02x", (guchar)*at);
        else
            g_string_append_printf(out, "%s%c", strchr("\\'", *at) ? "\\" : "", *at);
    }
    g_string_append_c(out, '\'');
}

static void append_recipe(GString *out, const struct description *description, const struct recipe *recipe)
{
    const struct variant *variant = recipe->variant;
    if (description->recipes->len > 1) {
        g_autofree char *name = words_printable(variant->name);
        g_autofree char *fitted = words_fitted(name, 90);
        g_string_append_printf(out, "  # %s\n", fitted);
    }
    g_string_append_c(out, ' ');
    for (guint i = 0; i < variant->environment->len; i++) {
        const struct named_text *variable = variant->environment->pdata[i];
        append_word(out, " ", variable->name);
        append_word(out, "=", variable->text);
    }
    for (char **word = variant->command; *word; word++)
        append_word(out, " ", *word);
    for (guint i = 0; i + 1 < recipe->run_options->len; i++)
        append_word(out, i == 0 ? "\n    measured with " : " ", recipe->run_options->pdata[i]);
    g_string_append_c(out, '\n');
}

static void append_files(GString *out, const struct description *description, const char *folder)
{
    const GPtrArray *files = description->experiment->files;
    g_string_append(out, files->len > 0 ? "Files:\n" : "");
    for (guint i = 0; i < files->len; i++) {
        const struct experiment_file *file = files->pdata[i];
        const char *origin = named_texts_get(description->origins, file->name);
        bool is_copy =
            origin && (files_below(folder, file->path) ||
                       (description->experiment->has_own_folders && file->role != FILE_PROGRAM && *file->name != '{'));
        g_string_append_printf(out, "  %-7s ",
                               file->is_folder            ? "folder"
                               : file->role == FILE_NAMED ? "file"
                                                          : file_role_names[file->role]);
        append_word(out, "", file->name);
        if (file->is_opened && file->is_folder)
            g_string_append(out, ", empty");
        else if (file->is_folder && !origin && description->experiment->has_own_folders)
            append_word(out, ", not copied: the commands can write into ", file->path);
        else if (is_copy || strcmp(file->name, file->path) != 0)
            append_word(out, is_copy ? ", a copy of " : ", which is ", is_copy ? origin : file->path);
        g_string_append_c(out, '\n');
    }
}

void preview_text(GString *out, const struct description *description, const char *folder, const json_t *place)
{
    const struct experiment *experiment = description->experiment;
    const struct repeats *repeats = &experiment->repeats;
    append_files(out, description, folder);
    if (place) {
        g_autofree char *text = json_dumps(place, JSON_ENSURE_ASCII);
        g_autofree char *printable = words_printable(text);
        g_string_append_printf(out, "Place: %s\n", printable);
    }
    g_string_append_printf(out, "To run %u", repeats->least);
    if (repeats->most > repeats->least)
        g_string_append_printf(out, " to %u", repeats->most);
    g_autofree char *warmups = words_counted(repeats->warmups, "warm-up", "warm-ups");
    g_string_append_printf(out, " %s after %s, ", repeats->most > 1 ? "times" : "time", warmups);
    append_word(out, experiment->has_own_folders ? "in fresh folders within " : "in ",
                experiment->has_own_folders ? folder : description->base);
    g_string_append(out, ":\n");
    for (guint i = 0; i < description->recipes->len; i++)
        append_recipe(out, description, description->recipes->pdata[i]);
}
