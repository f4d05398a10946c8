#include "monitor/tuning.h"

#include "host/machine.h"
#include "host/path.h"
#include "tuning/decisions.h"

#include <math.h>
#include <sched.h>
#include <string.h>

/* Less tells too little, and would push out what matters. */
static const double least_kept_ns = 5e6;

struct tuning {
    char *folder, *path; /* in the cache; NULL without one */
    struct decisions *known, *learned;
    GHashTable *computing; /* the processes whose tuner has started */
};

static struct tuning_block *block_of(const struct process *process)
{
    return (struct tuning_block *)process->block->tuning;
}

static struct decisions *keep_if_native(struct session *session, struct decisions *decisions, const char *name,
                                        const char *machine, const GError *error)
{
    if (decisions != NULL && strcmp(decisions->machine, machine) == 0)
        return decisions;
    if (decisions != NULL)
        recorder_note(session->recorder, false, "%s is ignored: it was made on another processor, %s, and this is %s.",
                      name, decisions->machine, machine);
    else if (error != NULL && !g_error_matches(error, G_FILE_ERROR, G_FILE_ERROR_NOENT))
        recorder_note(session->recorder, false, "%s is ignored: %s.", name, error->message);
    decisions_free(decisions);
    return decisions_new(machine);
}

static struct tuning *tuning_new(struct session *session)
{
    struct tuning *tuning = g_new0(struct tuning, 1);
    struct machine machine;
    machine_describe(&machine);
    tuning->learned = decisions_new(machine.cpu);
    tuning->computing = g_hash_table_new(NULL, NULL);
    g_autofree char *cache = image_cache_locate(NULL);
    g_autofree char *digest = g_compute_checksum_for_string(G_CHECKSUM_SHA1, machine.cpu, -1);
    if (cache != NULL) {
        g_autofree char *absolute = path_absolute(cache, NULL);
        tuning->folder = g_build_filename(absolute, "tuning", NULL);
        tuning->path = g_strdup_printf("%s/decisions-%.12s.json", tuning->folder, digest);
        g_mkdir_with_parents(tuning->folder, 0700);
    }
    g_autoptr(GError) error = NULL;
    const struct launch *launch = &session->launch;
    struct decisions *found = NULL;
    if (launch->tuning == TUNING_FROZEN && *launch->decisions != '\0')
        found = decisions_parse(launch->decisions, strlen(launch->decisions), &error);
    else if (launch->tuning == TUNING_LEARNS && tuning->path != NULL)
        found = decisions_load(tuning->path, &error);
    tuning->known = keep_if_native(session, found, launch->tuning == TUNING_FROZEN ? "The decision file" : tuning->path,
                                   tuning->learned->machine, error);
    machine_clear(&machine);
    return tuning;
}

/* Each core is divided among the processes that may run on it and that compute: ranks, and whatever calls BLAS. */
static void share_cores(const struct session *session)
{
    const GPtrArray *processes = session->processes;
    g_autofree cpu_set_t *masks = g_new0(cpu_set_t, processes->len);
    g_autofree bool *counts = g_new0(bool, processes->len);
    g_autoptr(GHashTable) ranks = g_hash_table_new(NULL, NULL);
    unsigned users[CPU_SETSIZE] = {0};
    for (guint i = processes->len; i-- > 0;) {
        const struct process *process = processes->pdata[i];
        sched_getaffinity(process->pid, sizeof *masks, &masks[i]);
        counts[i] = g_hash_table_contains(session->tuning->computing, process);
        if (counts[i])
            g_hash_table_add(ranks, GINT_TO_POINTER(process->rank));
    }
    for (guint i = processes->len; i-- > 0;) {
        const struct process *process = processes->pdata[i];
        counts[i] |= process->rank >= 0 && g_hash_table_add(ranks, GINT_TO_POINTER(process->rank));
        for (int cpu = 0; counts[i] && cpu < CPU_SETSIZE; cpu++)
            users[cpu] += CPU_ISSET(cpu, &masks[i]) != 0;
    }
    for (guint i = 0; i < processes->len; i++) {
        const struct process *process = processes->pdata[i];
        double share = 0;
        for (int cpu = 0; cpu < CPU_SETSIZE; cpu++)
            share += CPU_ISSET(cpu, &masks[i]) ? 1.0 / MAX(users[cpu] + (!counts[i] && process->rank < 0), 1) : 0;
        SHARED_STORE(block_of(process)->cores, (uint32_t)MAX(share + 1e-6, 1));
    }
}

void tuning_ask(struct process *process)
{
    struct session *session = process->session;
    if (session->launch.tuning == TUNING_OFF)
        return;
    if (session->tuning == NULL)
        session->tuning = tuning_new(session);
    const struct tuning *tuning = session->tuning;
    struct tuning_block *block = block_of(process);
    g_autofree char *tuner = installed_path("lib/sonde/libsonde-tuner.so");
    g_strlcpy(block->tuner, tuner, sizeof block->tuner);
    g_strlcpy(block->copies, tuning->folder ?: "", sizeof block->copies);
    block->is_rank = process->rank >= 0;
    block->ns_per_tick = session->clock.ns_per_tick;
    block->known_count = tuning->known->list->len;
    for (guint i = 0; i < tuning->known->list->len; i++)
        block->known[i] = g_array_index(tuning->known->list, struct tuning_decision, i);
    GHashTableIter wisdoms;
    g_hash_table_iter_init(&wisdoms, tuning->known->wisdoms);
    struct tuning_wisdom *wisdom = block->wisdoms;
    for (gpointer build, text; g_hash_table_iter_next(&wisdoms, &build, &text); wisdom++) {
        g_strlcpy(wisdom->build, build, sizeof wisdom->build);
        g_strlcpy(wisdom->text, text, sizeof wisdom->text);
    }
    block->mode = (uint32_t)session->launch.tuning;
    share_cores(session);
}

void tuning_notice(struct process *process)
{
    const struct tuning *tuning = process->session->tuning;
    if (tuning == NULL)
        return;
    block_of(process)->ns_per_tick = process->session->clock.ns_per_tick;
    if (SHARED_LOAD(block_of(process)->has_started) && g_hash_table_add(tuning->computing, process))
        share_cores(process->session);
}

/* The program may have written anything there. */
#define TEXT_OF(array) g_strndup(array, sizeof(array) - 1)

static void record_result(struct process *process, const struct tuning_result *result)
{
    const struct tuning_decision *decision = &result->decision;
    g_autofree char *function = TEXT_OF(decision->function), *shape = TEXT_OF(decision->shape);
    g_autofree char *own_build = TEXT_OF(decision->own_build), *build = TEXT_OF(decision->choice.build);
    g_autofree char *library = TEXT_OF(decision->choice.library);
    bool knows_saving = isfinite(result->saved_ns);
    batch_add(recorder_events(process->session->recorder), TABLE_TUNING,
              &(struct tuning_row){.process = process->id,
                                   .function = function,
                                   .shape = shape,
                                   .own_build = own_build,
                                   .library = library,
                                   .build = build,
                                   .threads = decision->choice.threads,
                                   .calls = (int64_t)result->calls,
                                   .time_ns = decision->time_ns,
                                   .rate = decision->rate,
                                   .own_rate = decision->own_rate,
                                   .saved_ns = knows_saving ? result->saved_ns : 0,
                                   .saved_error_ns = knows_saving ? result->saved_error_ns : -1,
                                   .exploring_ns = result->exploring_ns,
                                   .settled_ns = result->settled_ns,
                                   .is_kept_alike = result->is_kept_alike != 0});
    if (decision->time_ns >= least_kept_ns && !result->is_kept_alike)
        decisions_add(process->session->tuning->learned, decision);
}

static void record_setting(struct process *process, const struct tuning_setting *setting, double gain_ns)
{
    g_autofree char *library = TEXT_OF(setting->choice.library), *path = TEXT_OF(setting->path);
    batch_add(recorder_events(process->session->recorder), TABLE_TUNING_SETTING,
              &(struct tuning_setting_row){process->id, library, path, setting->choice.threads,
                                           setting->is_own_library != 0, gain_ns});
}

static void record_findings(struct process *process)
{
    const struct tuning_block *block = block_of(process);
    double gains_ns[TUNING_SETTINGS_MAX] = {0};
    for (uint32_t i = 0; i < MIN(block->result_count, TUNING_CLASSES_MAX); i++) {
        if (!SHARED_LOAD(block->results[i].is_ready))
            continue;
        record_result(process, &block->results[i]);
        for (unsigned way = 0; way < TUNING_SETTINGS_MAX; way++)
            gains_ns[way] += block->results[i].gains_ns[way];
    }
    for (uint32_t way = 1; way < MIN(block->setting_count, TUNING_SETTINGS_MAX); way++)
        record_setting(process, &block->settings[way], gains_ns[way]);
    for (uint32_t i = 0; i < MIN(block->note_count, TUNING_NOTES_MAX); i++)
        recorder_note(process->session->recorder, false, "%.*s", TUNING_NOTE_BYTES, block->notes[i]);
    for (const struct tuning_wisdom *wisdom = block->learned; wisdom < block->learned + TUNING_WISDOMS_MAX; wisdom++) {
        g_autofree char *build = TEXT_OF(wisdom->build), *text = *build != '\0' ? TEXT_OF(wisdom->text) : NULL;
        if (text != NULL)
            decisions_add_wisdom(process->session->tuning->learned, build, text);
    }
}

void tuning_record(struct process *process)
{
    struct session *session = process->session;
    if (session->tuning == NULL)
        return;
    if (block_of(process)->has_failed)
        recorder_note(session->recorder, false,
                      "Nothing was tuned: lib/sonde/libsonde-tuner.so could not be loaded; install sonde again.");
    if (block_of(process)->has_started)
        record_findings(process);
    if (g_hash_table_remove(session->tuning->computing, process) && process->rank < 0)
        share_cores(session);
}

/* Another run may have written the file meanwhile. */
static void keep(struct session *session, struct tuning *tuning)
{
    struct decisions *stored = decisions_load(tuning->path, NULL);
    if (stored != NULL && strcmp(stored->machine, tuning->learned->machine) == 0)
        decisions_fill_in(tuning->learned, stored);
    decisions_free(stored);
    g_autofree char *text = decisions_format(tuning->learned);
    g_autoptr(GError) error = NULL;
    if (!g_file_set_contents(tuning->path, text, -1, &error))
        recorder_note(session->recorder, false, "What the tuner learned could not be kept: %s.", error->message);
}

void tuning_finish(struct session *session)
{
    struct tuning *tuning = g_steal_pointer(&session->tuning);
    if (tuning == NULL)
        return;
    GHashTableIter wisdoms;
    g_hash_table_iter_init(&wisdoms, tuning->learned->wisdoms);
    for (gpointer build, text; g_hash_table_iter_next(&wisdoms, &build, &text);)
        batch_add(recorder_events(session->recorder), TABLE_TUNING_WISDOM, &(struct tuning_wisdom_row){build, text});
    if (session->launch.tuning == TUNING_LEARNS && tuning->path != NULL)
        keep(session, tuning);
    decisions_free(tuning->known);
    decisions_free(tuning->learned);
    g_hash_table_unref(tuning->computing);
    g_free(tuning->folder);
    g_free(tuning->path);
    g_free(tuning);
}
