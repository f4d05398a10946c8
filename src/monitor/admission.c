#include "monitor/admission.h"

#include "host/tasks.h"
#include "monitor/loading.h"
#include "monitor/track.h"
#include "plan/elf_file.h"
#include "shm/ticks.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

enum {
    PATIENCE_NS = 250000000, /* a process that was turned away is sampled from this age on */
    WAITING_MAX = 65536,
};

static const double new_limit_s = 0.5, repeated_limit_s = 0.25;
static const double first_start_limit_s = 0.02; /* the rest is planning, which the cache keeps for later jobs */
static const double exit_cost_s = 0.002;
static const double repaid_part = 0.5; /* of the budget */

/* A process that was turned away. */
struct waiting {
    pid_t pid;
    char *executable;
    struct request request;
    struct request_module program;
};

struct admission {
    struct session *session;
    struct lives *lives;
    struct start_debts debts;
    int64_t repaid_ns, active_ns;
    unsigned peers;             /* the most processes at once, since there were none */
    GHashTable *short_programs; /* paths */
    GHashTable *admitted;       /* struct admitted, by pid */
    GHashTable *waiting;        /* by pid */
    int64_t unmeasured_count;
};

void start_debts_repay(struct start_debts *debts, double budget, double elapsed_s)
{
    double paid_s = repaid_part * budget * elapsed_s;
    double new_part = debts->repeated_s <= 0 ? 1 : debts->new_s > 0 ? 0.5 : 0;
    debts->new_s = fmax(debts->new_s - paid_s * new_part, 0);
    debts->repeated_s = fmax(debts->repeated_s - paid_s * (1 - new_part), 0);
}

bool start_debts_allow(const struct start_debts *debts, bool is_repeat)
{
    return is_repeat ? debts->repeated_s < repeated_limit_s : debts->new_s < new_limit_s;
}

bool start_debts_charge(struct start_debts *debts, double budget, bool is_repeat, double cost_s, double life_s,
                        unsigned peers)
{
    double excess_s = fmax(cost_s - budget * life_s, 0);
    if (is_repeat)
        debts->repeated_s += excess_s / MAX(peers, 1);
    else
        debts->new_s += fmin(excess_s, first_start_limit_s) / MAX(peers, 1);
    return excess_s > 0;
}

static void waiting_free(gpointer waiting)
{
    g_free(((struct waiting *)waiting)->executable);
    g_free(waiting);
}

/* What is known of a process from its admission to its end. */
struct admitted {
    bool is_repeat;
    char executable[];
};

struct admission *admission_new(struct session *session, struct lives *lives)
{
    struct admission *admission = g_new(struct admission, 1);
    *admission = (struct admission){.session = session,
                                    .lives = lives,
                                    .short_programs = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
                                    .admitted = g_hash_table_new_full(NULL, NULL, NULL, g_free),
                                    .waiting = g_hash_table_new_full(NULL, NULL, NULL, waiting_free)};
    return admission;
}

void admission_free(struct admission *admission)
{
    if (admission == NULL)
        return;
    g_hash_table_unref(admission->short_programs);
    g_hash_table_unref(admission->admitted);
    g_hash_table_unref(admission->waiting);
    g_free(admission);
}

static char *executable_of(pid_t pid)
{
    g_autofree char *link = g_strdup_printf("/proc/%d/exe", pid);
    return g_file_read_link(link, NULL);
}

static void turn_away(struct admission *admission, pid_t pid, const char *executable, const struct request *request)
{
    if (admission->unmeasured_count++ == 0)
        recorder_note(admission->session->recorder, true,
                      "The job started short programs faster than the budget allows, so some were not measured, or "
                      "only sampled after their first moments.");
    if (g_hash_table_size(admission->waiting) == WAITING_MAX)
        return;
    struct waiting *waiting = g_new(struct waiting, 1);
    *waiting = (struct waiting){pid, g_strdup(executable), *request, *(const struct request_module *)(request + 1)};
    g_hash_table_insert(admission->waiting, GINT_TO_POINTER(pid), waiting);
}

bool admission_admits(struct admission *admission, pid_t pid, const struct request *request, size_t bytes)
{
    struct session *session = admission->session;
    lives_replace(admission->lives, pid, request->start_ticks);
    g_hash_table_remove(admission->waiting, GINT_TO_POINTER(pid));
    g_autofree char *executable = executable_of(pid);
    if (executable == NULL || bytes < sizeof *request + sizeof(struct request_module) ||
        selection_is_launcher(executable))
        return false;

    admission->active_ns = tick_clock_update(&session->clock);
    start_debts_repay(&admission->debts, session->budget, (double)(admission->active_ns - admission->repaid_ns) * 1e-9);
    admission->repaid_ns = admission->active_ns;
    bool is_repeat = g_hash_table_contains(admission->short_programs, executable);
    if (!start_debts_allow(&admission->debts, is_repeat)) {
        turn_away(admission, pid, executable, request);
        return false;
    }
    struct admitted *admitted = g_malloc(sizeof *admitted + strlen(executable) + 1);
    admitted->is_repeat = is_repeat;
    g_stpcpy(admitted->executable, executable);
    g_hash_table_insert(admission->admitted, GINT_TO_POINTER(pid), admitted);
    admission->peers = session->processes->len == 0 ? 1 : MAX(admission->peers, g_hash_table_size(admission->admitted));
    return true;
}

void admission_see_end(struct admission *admission, const struct process *process, uint64_t end_ticks)
{
    const struct session *session = admission->session;
    admission->active_ns = MAX(admission->active_ns, tick_clock_point_ns(&session->clock, end_ticks));
    const struct admitted *admitted = g_hash_table_lookup(admission->admitted, GINT_TO_POINTER(process->pid));
    if (admitted == NULL)
        return;
    const struct track *first = process->by_block[0];
    double loading_s =
        first != NULL ? (double)tick_clock_span_ns(&session->clock, (int64_t)first->block->loading_ticks) * 1e-9 : 0;
    double life_s = (double)tick_clock_span_ns(&session->clock, (int64_t)(end_ticks - process->start_ticks)) * 1e-9;
    if (start_debts_charge(&admission->debts, session->budget, admitted->is_repeat, loading_s + exit_cost_s, life_s,
                           admission->peers))
        g_hash_table_add(admission->short_programs, g_strdup(admitted->executable));
    else
        g_hash_table_remove(admission->short_programs, admitted->executable);
    g_hash_table_remove(admission->admitted, GINT_TO_POINTER(process->pid));
}

static void add_module(GByteArray *message, uint64_t bias, uint64_t dynamic, const char *path)
{
    static const guint8 zeros[8];
    guint length = (guint)strlen(path);
    struct request_module module = {bias, dynamic, (length + 8) / 8 * 8, false};
    g_byte_array_append(message, (const guint8 *)&module, sizeof module);
    g_byte_array_append(message, (const guint8 *)path, length);
    g_byte_array_append(message, zeros, module.path_bytes - length);
    ((struct request *)(void *)message->data)->module_count++;
}

/* The kernel shows a library with its links resolved, but it must rank under the name that the loader uses. */
static void add_library(GByteArray *message, uint64_t bias, const char *path)
{
    struct elf_file *file = elf_file_open(path, NULL);
    const Elf64_Shdr *section = file != NULL ? elf_file_section_of_type(file, SHT_DYNAMIC) : NULL;
    size_t count = 0;
    const Elf64_Dyn *entries = section != NULL ? elf_file_items(file, section, sizeof *entries, &count) : NULL;
    g_autofree char *folder = g_path_get_dirname(path), *named = NULL;
    for (size_t i = 0; entries != NULL && i < count && named == NULL; i++) {
        if (entries[i].d_tag == DT_SONAME)
            named = g_build_filename(folder, elf_file_string(file, section->sh_link, entries[i].d_un.d_val), NULL);
    }
    g_clear_pointer(&file, elf_file_close);
    g_autofree char *resolved = named != NULL ? realpath(named, NULL) : NULL;
    add_module(message, bias, 0, resolved != NULL && g_str_equal(resolved, path) ? named : path);
}

/* Its agent has stepped aside, so the kernel is asked what it has loaded. Libraries are linked to begin at 0. */
static void add_libraries(GByteArray *message, pid_t pid)
{
    g_autofree char *path = g_strdup_printf("/proc/%d/maps", pid);
    g_autofree char *text = NULL;
    if (!g_file_get_contents(path, &text, NULL, NULL))
        return;
    g_auto(GStrv) lines = g_strsplit(text, "\n", -1);
    for (char **line = lines; *line != NULL; line++) {
        const char *file = strchr(*line, '/');
        if (file != NULL && strstr(*line, "p 00000000 ") != NULL && strstr(strrchr(file, '/'), ".so") != NULL &&
            !g_str_has_suffix(file, ".cache"))
            add_library(message, g_ascii_strtoull(*line, NULL, 16), file);
    }
}

static void sample_from_outside(struct admission *admission, const struct waiting *waiting)
{
    g_autofree char *executable = executable_of(waiting->pid);
    if (g_strcmp0(executable, waiting->executable) != 0)
        return;
    struct request request = waiting->request;
    request.module_count = 0;
    g_autoptr(GByteArray) message = g_byte_array_append(g_byte_array_new(), (const guint8 *)&request, sizeof request);
    add_module(message, waiting->program.bias, waiting->program.dynamic, "");
    add_libraries(message, waiting->pid);
    admission->unmeasured_count -=
        loading_adopt(admission->session, admission->lives, waiting->pid, (void *)message->data, message->len);
}

void admission_beat(struct admission *admission)
{
    GHashTableIter iterator;
    g_hash_table_iter_init(&iterator, admission->waiting);
    for (gpointer value; g_hash_table_iter_next(&iterator, NULL, &value);) {
        const struct waiting *waiting = value;
        int64_t age_ticks = (int64_t)(ticks_now() - waiting->request.start_ticks);
        if (tick_clock_span_ns(&admission->session->clock, age_ticks) < PATIENCE_NS)
            continue;
        if (admission->session->sample_period_ns > 0)
            sample_from_outside(admission, waiting);
        g_hash_table_iter_remove(&iterator);
    }
}

int64_t admission_active_ns(const struct admission *admission)
{
    return admission->active_ns;
}

void admission_write(const struct admission *admission, struct batch *rows)
{
    g_autofree char *count = g_strdup_printf("%" PRId64, admission->unmeasured_count);
    batch_add(rows, TABLE_FACT, &(struct fact_row){"job.unmeasured_processes", count});
}
