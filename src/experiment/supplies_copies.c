/* Copies an experiment's files into its folder, and from there into each trial's. Nothing is written through a link. */
#include "experiment/supplies.h"

#include "experiment/files.h"
#include "experiment/record.h"

#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define OUTSIDE "outside"

struct laid {
    char *path;
    uint64_t stamp; /* 0 for a link */
};

char *supplies_kept_path(const char *folder, const char *name)
{
    g_autofree char *valid = g_utf8_make_valid(name, -1);
    if (files_is_inside(valid) && *valid != '{' && !files_below(OUTSIDE, valid) && strspn(valid, "./") < strlen(valid))
        return g_build_filename(folder, INPUTS_NAME, valid, NULL);
    g_autofree char *hash = g_compute_checksum_for_string(G_CHECKSUM_SHA256, valid, -1);
    g_autofree char *last = g_strcanon(g_path_get_basename(valid), G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "_.+-", '_');
    return g_strdup_printf("%s/" INPUTS_NAME "/" OUTSIDE "/%.12s-%.100s", folder, hash, last);
}

static int compare_origins(const void *a, const void *b)
{
    return strcmp((*(struct named_text *const *)a)->name, (*(struct named_text *const *)b)->name);
}

bool supplies_keep(const struct description *description, const char *folder, GError **error)
{
    g_ptr_array_sort(description->origins, compare_origins); /* a folder before what is in it */
    for (guint i = 0; i < description->origins->len; i++) {
        const struct named_text *origin = description->origins->pdata[i];
        g_autofree char *copy = supplies_kept_path(folder, origin->name);
        if (!files_make_parents(folder, files_below(folder, copy), error) ||
            (!g_file_test(copy, G_FILE_TEST_EXISTS) && !files_copy(origin->text, copy, error)))
            return false;
    }
    return true;
}

static void laid_free(void *data)
{
    struct laid *laid = data;
    g_free(laid->path);
    g_free(laid);
}

/* A program is linked, since it may look for its libraries beside itself. */
static bool lay_out(const struct experiment_file *file, const char *folder, struct laid *laid, GError **error)
{
    if (file->is_opened && file->is_folder)
        return mkdir(laid->path, 0777) == 0 || record_fail(error, laid->path);
    if (!file->is_kept || file->role == FILE_PROGRAM)
        return symlink(file->path, laid->path) == 0 || record_fail(error, laid->path);
    g_autofree char *copy = supplies_kept_path(folder, file->name);
    if (!files_copy(copy, laid->path, error))
        return false;
    laid->stamp = files_stamp(laid->path);
    return true;
}

GPtrArray *supplies_lay_out(const struct experiment *experiment, const char *folder, const struct recipe *recipe,
                            const char *work, GError **error)
{
    g_autoptr(GPtrArray) all = g_ptr_array_new_with_free_func(laid_free);
    for (guint i = 0; i < recipe->needs->len; i++) {
        const struct need *need = recipe->needs->pdata[i];
        const struct experiment_file *file = experiment_find_file(experiment, need->name);
        g_autofree char *path = g_build_filename(work, need->target, NULL);
        /* What lies within a linked folder is there or not, as that has it. */
        if (!file || g_file_test(path, G_FILE_TEST_EXISTS) || (need->order > 0 && !files_really_below(work, path)))
            continue;
        struct laid *laid = g_new(struct laid, 1);
        *laid = (struct laid){.path = g_steal_pointer(&path)};
        g_ptr_array_add(all, laid);
        if (!files_make_parents(work, need->target, error) || !lay_out(file, folder, laid, error))
            return NULL;
    }
    return g_steal_pointer(&all);
}

void supplies_withdraw(GPtrArray *all)
{
    for (guint i = 0; all && i < all->len; i++) {
        const struct laid *laid = all->pdata[i];
        if (laid->stamp == 0 ? g_file_test(laid->path, G_FILE_TEST_IS_SYMLINK) : files_stamp(laid->path) == laid->stamp)
            files_remove(laid->path);
    }
    g_clear_pointer(&all, g_ptr_array_unref);
}
