#include "experiment/journal.h"

#include "experiment/files.h"
#include "experiment/place.h"
#include "experiment/record.h"
#include "experiment/supplies.h"
#include "host/descriptor.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

/* The manifest is written last and removed first: without it, the rest is only a beginning that was cut short. */
static const char *const own_names[] = {MANIFEST_NAME, MANIFEST_NAME ".new", SOURCE_NAME,  SOURCE_NAME ".new",
                                        JOURNAL_NAME,  JOURNAL_NAME ".new",  SUMMARY_NAME, SUMMARY_NAME ".new",
                                        INPUTS_NAME,   TRIALS_NAME,          NULL};

static bool is_same_json(json_t *a, json_t *b)
{
    bool is_same = json_equal(a, b);
    json_decref(a);
    json_decref(b);
    return is_same;
}

static json_t *options_that_count(const GPtrArray *options)
{
    json_t *object = record_texts(options);
    for (guint i = 0; i < options->len; i++)
        if (description_option_is_repeats(((const struct named_text *)options->pdata[i])->name))
            json_object_del(object, ((const struct named_text *)options->pdata[i])->name);
    return object;
}

/* A file that runs saw with several contents is one that they make themselves. */
static bool has_changed(const struct experiment *stored, const struct description *description,
                        const struct experiment_file *file)
{
    if (file->is_written || !*file->sha256)
        return false;
    const struct experiment_file *now = experiment_find_file(description->experiment, file->name);
    if (!file->is_seen && (now || !file->is_opened))
        return !now || strcmp(now->sha256, file->sha256) != 0;
    for (guint i = 0; i < stored->files->len; i++) {
        const struct experiment_file *other = stored->files->pdata[i];
        if (other != file && other->is_seen && strcmp(other->name, file->name) == 0)
            return false;
    }
    g_autofree char *path = files_absolute(description->base, file->name);
    g_autofree char *hash = files_hash(path, &(int64_t){0}, NULL);
    return hash && strcmp(hash, file->sha256) != 0;
}

char *journal_obstacle(const struct experiment *stored, const struct description *description)
{
    const struct experiment *wanted = description->experiment;
    if (g_strcmp0(stored->reproduces, wanted->reproduces) != 0)
        return g_strdup("it holds another experiment");
    if (strcmp(stored->source_sha256, wanted->source_sha256) != 0 || stored->variants->len != wanted->variants->len)
        return g_strdup_printf("the command or the file has changed since it began (it was as in %s/" SOURCE_NAME ")",
                               stored->folder);
    if (!is_same_json(record_texts(stored->settings), record_texts(wanted->settings)))
        return g_strdup("it began with other values of --set");
    if (!is_same_json(options_that_count(stored->options), options_that_count(wanted->options)) ||
        stored->has_own_folders != wanted->has_own_folders)
        return g_strdup("it began with other options");
    if (!json_equal(stored->place, wanted->place))
        return g_strdup("it began in another place, or with another image");
    for (guint i = 0; i < stored->files->len; i++)
        if (has_changed(stored, description, stored->files->pdata[i]))
            return g_strdup_printf("%s has changed since it began",
                                   ((const struct experiment_file *)stored->files->pdata[i])->name);
    for (guint i = 0; i < wanted->files->len; i++) {
        const struct experiment_file *file = wanted->files->pdata[i];
        if (file->role == FILE_INPUT && !experiment_find_file(stored, file->name))
            return g_strdup_printf("%s was no input when it began", file->name);
    }
    return NULL;
}

static bool write_named(const struct journal *journal, const char *name, const char *bytes, size_t size, GError **error)
{
    g_autofree char *path = g_build_filename(journal->folder, name, NULL);
    return files_write(path, bytes, size, error);
}

static bool write_manifest(const struct journal *journal, const struct experiment *experiment, GError **error)
{
    json_t *manifest = record_manifest(experiment);
    g_autofree char *text = json_dumps(manifest, JSON_INDENT(1) | JSON_REAL_PRECISION(15));
    g_autofree char *line = g_strconcat(text, "\n", NULL);
    json_decref(manifest);
    return write_named(journal, MANIFEST_NAME, line, strlen(line), error);
}

/* A folder is taken only if it is empty, or was plainly made here. */
static bool is_ours(const char *folder)
{
    g_autoptr(GDir) listing = g_dir_open(folder, 0, NULL);
    bool has_lock = false, has_any = false;
    for (const char *name; listing && (name = g_dir_read_name(listing));) {
        has_any = true;
        has_lock |= strcmp(name, LOCK_NAME) == 0;
        if (strcmp(name, LOCK_NAME) != 0 && !g_strv_contains(own_names, name))
            return false;
    }
    g_autofree char *trials = g_build_filename(folder, TRIALS_NAME, "0002", NULL);
    return !has_any || (has_lock && !g_file_test(trials, G_FILE_TEST_EXISTS));
}

/* The lock is this process's alone: no child inherits it, so it ends with us. */
static bool claim(struct journal *journal, const char *folder, GError **error)
{
    if (g_mkdir_with_parents(folder, 0777) != 0 || !(journal->folder = realpath(folder, NULL)))
        return record_fail(error, folder);
    if (!experiment_exists(folder) && !is_ours(folder)) {
        g_set_error(error, G_FILE_ERROR, G_FILE_ERROR_EXIST,
                    "%s: it is neither empty nor an experiment; name a new folder with -o", folder);
        return false;
    }
    g_autofree char *path = g_build_filename(folder, LOCK_NAME, NULL);
    journal->lock_fd = open(path, O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0666);
    if (journal->lock_fd < 0)
        return record_fail(error, path);
    struct flock lock = {.l_type = F_WRLCK};
    /* Some parallel file systems have no locks at all, and that must not stop an experiment. */
    if (fcntl(journal->lock_fd, F_SETLK, &lock) == 0 || (errno != EACCES && errno != EAGAIN))
        return true;
    g_set_error(error, G_FILE_ERROR, G_FILE_ERROR_AGAIN,
                "%s: another sonde is running this experiment; wait for it, or name another folder with -o", folder);
    return false;
}

static bool begin(struct journal *journal, const struct description *description, const char *folder, GError **error)
{
    g_autofree char *first = g_build_filename(journal->folder, TRIALS_NAME, "0001", NULL);
    if (g_file_test(first, G_FILE_TEST_IS_DIR))
        place_abandon(first);
    for (const char *const *name = own_names; *name; name++) {
        g_autofree char *path = g_build_filename(journal->folder, *name, NULL);
        files_remove(path);
    }
    g_free(description->experiment->id);
    description->experiment->id = g_uuid_string_random();
    return write_named(journal, SOURCE_NAME, description->source, description->size, error) &&
           supplies_keep(description, journal->folder, error) && write_named(journal, JOURNAL_NAME, "", 0, error) &&
           write_manifest(journal, description->experiment, error) &&
           (journal->experiment = experiment_read(folder, error));
}

static bool resume(struct journal *journal, const struct description *description, GError **error)
{
    struct experiment *stored = journal->experiment;
    const struct experiment *wanted = description->experiment;
    g_autofree char *obstacle = journal_obstacle(stored, description);
    if (obstacle) {
        g_set_error(error, G_FILE_ERROR, G_FILE_ERROR_EXIST,
                    "%s: can't go on with it: %s; name a new folder with -o, or remove this one", stored->folder,
                    obstacle);
        return false;
    }
    if (is_same_json(record_texts(stored->options), record_texts(wanted->options)))
        return true;
    stored->repeats = wanted->repeats;
    g_ptr_array_unref(stored->options);
    stored->options = g_ptr_array_ref(wanted->options);
    return write_manifest(journal, stored, error);
}

/* Cuts off a line that was left unfinished. */
static bool open_for_appending(struct journal *journal, GError **error)
{
    g_autofree char *path = g_build_filename(journal->folder, JOURNAL_NAME, NULL);
    journal->fd = open(path, O_RDWR | O_APPEND | O_NOFOLLOW | O_CLOEXEC);
    off_t size = journal->fd < 0 ? -1 : lseek(journal->fd, 0, SEEK_END), end = size;
    for (char last; end > 0 && pread(journal->fd, &last, 1, end - 1) == 1 && last != '\n';)
        end--;
    return (size >= 0 && (end == size || ftruncate(journal->fd, end) == 0)) || record_fail(error, path);
}

/* The folders may have moved, and JSON holds only an approximation of a path that is not UTF-8. */
static void take_paths(struct experiment *stored, const struct description *description)
{
    const struct experiment *wanted = description->experiment;
    for (guint i = 0; i < stored->files->len; i++) {
        struct experiment_file *file = stored->files->pdata[i];
        if (file->is_opened) {
            g_free(file->path);
            file->path = files_absolute(description->base, file->name);
        }
    }
    for (guint i = 0; i < wanted->files->len; i++) {
        const struct experiment_file *now = wanted->files->pdata[i];
        struct experiment_file *file = experiment_find_file(stored, now->name);
        if (file) {
            g_free(file->path);
            file->path = g_strdup(now->path);
        }
    }
}

static bool take_up(struct journal *journal, const struct description *description, const char *folder, GError **error)
{
    if (experiment_exists(folder) && !(journal->experiment = experiment_read(folder, error)))
        return false;
    /* With no trial finished there is nothing to lose, so a mistake can be mended and the command repeated. */
    if (journal->experiment && journal->experiment->trials->len == 0 && journal->experiment->warnings->len == 0 &&
        is_ours(folder))
        g_clear_pointer(&journal->experiment, experiment_free);
    if (!(journal->experiment ? resume(journal, description, error) : begin(journal, description, folder, error)))
        return false;
    take_paths(journal->experiment, description);
    return open_for_appending(journal, error);
}

struct journal *journal_open(const struct description *description, const char *folder, GError **error)
{
    struct journal *journal = g_new(struct journal, 1);
    *journal = (struct journal){.fd = -1, .lock_fd = -1};
    if (!claim(journal, folder, error) || !take_up(journal, description, folder, error))
        g_clear_pointer(&journal, journal_close);
    return journal;
}

void journal_close(struct journal *journal)
{
    if (!journal)
        return;
    if (journal->fd >= 0)
        close(journal->fd);
    if (journal->lock_fd >= 0)
        close(journal->lock_fd);
    experiment_free(journal->experiment);
    free(journal->folder);
    g_free(journal);
}

bool journal_append(struct journal *journal, const char *key, json_t *value, GError **error)
{
    json_t *entry = json_pack("{so}", key, value);
    g_autofree char *text = json_dumps(entry, JSON_COMPACT);
    g_autofree char *line = g_strconcat(text, "\n", NULL);
    g_autofree char *path = g_build_filename(journal->experiment->folder, JOURNAL_NAME, NULL);
    json_decref(entry);
    /* A file's entry is followed by its trial's, which takes it to the disk. */
    return (descriptor_write_all(journal->fd, line, strlen(line)) &&
            (strcmp(key, "file") == 0 || fdatasync(journal->fd) == 0)) ||
           record_fail(error, path);
}
