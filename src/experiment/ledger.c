#include "experiment/ledger.h"

#include "analysis/resources.h"
#include "experiment/files.h"
#include "experiment/opened.h"
#include "experiment/record.h"

#include <string.h>

enum {
    KEPT_OPENED_BYTES_MAX = 64 << 20, /* all together */
    WATCHED_TRIALS = 2,               /* a file must be opened in both, since another process may have done so in one */
};

struct sighting {
    guint trials;
    GHashTable *names; /* of the first */
};

struct ledger {
    struct journal *journal;
    const char *base;
    GHashTable *stamps;         /* uint64_t, by path: of the files as they were last hashed */
    struct sighting *sightings; /* by variant */
    struct opened_watch *watch;
    int64_t room_bytes;
};

struct ledger *ledger_new(struct journal *journal, const char *base)
{
    struct ledger *ledger = g_new(struct ledger, 1);
    *ledger = (struct ledger){.journal = journal,
                              .base = base,
                              .stamps = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free),
                              .sightings = g_new0(struct sighting, journal->experiment->variants->len),
                              .room_bytes = KEPT_OPENED_BYTES_MAX};
    return ledger;
}

void ledger_free(struct ledger *ledger)
{
    for (guint i = 0; i < ledger->journal->experiment->variants->len; i++)
        g_clear_pointer(&ledger->sightings[i].names, g_hash_table_unref);
    g_free(ledger->sightings);
    g_hash_table_unref(ledger->stamps);
    g_free(ledger);
}

/* Whether the file at PATH is other than when this was last asked. */
static bool restamp(GHashTable *stamps, const char *key, const char *path)
{
    uint64_t *stamp = g_hash_table_lookup(stamps, key), now = files_stamp(path);
    bool is_new = !stamp || *stamp != now;
    if (!stamp)
        g_hash_table_insert(stamps, g_strdup(key), stamp = g_new(uint64_t, 1));
    *stamp = now;
    return is_new;
}

bool ledger_note_written(struct ledger *ledger, bool is_first, GError **error)
{
    for (guint i = 0; i < ledger->journal->experiment->files->len; i++) {
        struct experiment_file *file = ledger->journal->experiment->files->pdata[i];
        g_autofree char *key = g_strconcat("named ", file->name, NULL);
        bool is_used = !ledger->journal->experiment->has_own_folders || !file->is_kept || file->role != FILE_INPUT;
        if (file->is_seen || file->is_written || !*file->sha256 || !is_used ||
            !restamp(ledger->stamps, key, file->path) || is_first)
            continue;
        g_autofree char *hash = files_hash(file->path, &(int64_t){0}, NULL);
        file->is_written = g_strcmp0(hash, file->sha256) != 0;
        if (file->is_written && !journal_append(ledger->journal, "file", record_file(file), error))
            return false;
    }
    return true;
}

static bool note_binary(struct ledger *ledger, const char *path, bool is_program, GError **error)
{
    if (*path != '/' || g_str_has_prefix(strrchr(path, '/'), "/libsonde") ||
        files_below(ledger->journal->folder, path) || !restamp(ledger->stamps, path, path))
        return true;
    struct experiment_file *file = g_new(struct experiment_file, 1);
    *file = (struct experiment_file){.role = is_program ? FILE_PROGRAM : FILE_LIBRARY,
                                     .name = g_strdup(path),
                                     .path = g_strdup(path),
                                     .is_seen = true};
    file->sha256 = files_hash(path, &file->bytes, NULL) ?: g_strdup("");
    experiment_put_file(ledger->journal->experiment, file);
    return journal_append(ledger->journal, "file", record_file(file), error);
}

bool ledger_note_binaries(struct ledger *ledger, const struct profile *profile, GError **error)
{
    for (guint i = 0; i < profile->resources->hosts->len; i++) {
        const struct host_survey *host = profile->resources->hosts->pdata[i];
        g_autoptr(GList) keys = host_survey_keys(host);
        for (const GList *key = keys; key; key = key->next) {
            bool is_program = g_str_has_prefix(key->data, "program.");
            if ((is_program || g_str_has_prefix(key->data, "library.")) && g_str_has_suffix(key->data, ".path") &&
                !note_binary(ledger, g_hash_table_lookup(host->facts, key->data), is_program, error))
                return false;
        }
    }
    return true;
}

void ledger_watch(struct ledger *ledger, guint variant)
{
    if (!ledger->journal->experiment->has_own_folders && ledger->sightings[variant].trials < WATCHED_TRIALS)
        ledger->watch = opened_watch(ledger->base);
}

static bool note_opened(struct ledger *ledger, const char *name, bool is_sure, GError **error)
{
    struct journal *journal = ledger->journal;
    struct experiment_file *file =
        experiment_find_file(journal->experiment, name) || !g_utf8_validate(name, -1, NULL)
            ? NULL
            : opened_describe(ledger->base, name, is_sure ? journal->folder : NULL, &ledger->room_bytes);
    if (file)
        experiment_put_file(journal->experiment, file);
    return !file || journal_append(journal, "file", record_file(file), error);
}

bool ledger_note_opened(struct ledger *ledger, guint variant, bool has_ended, GError **error)
{
    struct sighting *sighting = &ledger->sightings[variant];
    const struct repeats *repeats = &ledger->journal->experiment->repeats;
    g_autoptr(GHashTable) names = ledger->watch ? opened_take(g_steal_pointer(&ledger->watch)) : NULL;
    if (!names || !has_ended)
        return true;
    if (++sighting->trials < MIN(WATCHED_TRIALS, repeats->warmups + repeats->most)) {
        sighting->names = g_steal_pointer(&names);
        return true;
    }
    g_autoptr(GList) sorted = g_list_sort(g_hash_table_get_keys(names), (GCompareFunc)g_strcmp0);
    for (const GList *name = sorted; name; name = name->next)
        if ((!sighting->names || g_hash_table_contains(sighting->names, name->data)) &&
            !note_opened(ledger, name->data, sighting->names != NULL, error))
            return false;
    return true;
}
