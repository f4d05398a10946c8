#include "monitor/accounts.h"

#include "host/tasks.h"
#include "monitor/counting.h"
#include "monitor/histories.h"
#include "monitor/placements.h"
#include "monitor/survey.h"
#include "sensors/files.h"
#include "sensors/sensors.h"
#include "sensors/usage.h"

#include <math.h>
#include <unistd.h>

/* Of a core. */
#define ACCOUNTS_SHARE 0.0003

enum {
    ANCESTORS_MAX = 8
};

enum amount {
    AMOUNT_CPU,
    AMOUNT_FAULTS,
    AMOUNT_SWITCHES,
    AMOUNT_READ,
    AMOUNT_WRITTEN,
    AMOUNT_COUNT
};

#define QUANTITY(what, its_unit, its_kind)                                        \
    {                                                                             \
        .name = (what), .unit = (its_unit), .kind = (its_kind), .sensor = "usage" \
    }
static const struct track_row amounts[AMOUNT_COUNT] = {
    QUANTITY("cpu", "s", TRACK_AMOUNT), QUANTITY("faults", "", TRACK_AMOUNT), QUANTITY("switches", "", TRACK_AMOUNT),
    QUANTITY("read", "B", TRACK_AMOUNT), QUANTITY("written", "B", TRACK_AMOUNT)};
static const struct track_row memory = QUANTITY("memory", "B", TRACK_LEVEL);

struct account {
    struct process *process; /* NULL after an exec, until and unless an agent greets */
    uint32_t id;
    pid_t pid, ancestor; /* the nearest that has an account, or 0 */
    int rank;
    int64_t start_time;
    struct usage_row usage;    /* with the I/O of the children that it has waited for */
    struct usage_row children; /* the I/O of those that have accounts of their own */
    double shown[AMOUNT_COUNT];
    bool has_news;
    struct placements *placements;
    struct counts *counts;
    char **environment; /* until it has turned out to be more than `env` or `sh -c` */
};

struct accounts {
    struct session *session;
    GHashTable *by_pid;
    struct histories *histories;
    struct pacing pace;
    int64_t due_ns;
    struct series cost; /* of the default sensors */
    int64_t sources_cpu_ns;
    int64_t own_filter_count;
};

struct accounts *accounts_new(struct session *session)
{
    struct accounts *accounts = g_new(struct accounts, 1);
    *accounts = (struct accounts){.session = session,
                                  .by_pid = g_hash_table_new(NULL, NULL),
                                  .histories = histories_new(survey_sink(session->survey)),
                                  .pace = PACING_START,
                                  .own_filter_count = usage_read_filter_count(getpid()),
                                  .cost.track = {0, "cpu", "s", TRACK_AMOUNT, "usage", "sensors", -1, -1}};
    return accounts;
}

void accounts_free(struct accounts *accounts)
{
    if (accounts == NULL)
        return;
    g_hash_table_unref(accounts->by_pid);
    histories_free(accounts->histories);
    g_free(accounts);
}

static struct account *account_of(const struct accounts *accounts, pid_t pid)
{
    return g_hash_table_lookup(accounts->by_pid, GINT_TO_POINTER(pid));
}

static struct usage_row own_usage(const struct account *account)
{
    struct usage_row row = account->usage;
    usage_add_io(&row, &account->children, -1);
    row.process = account->id;
    row.waiting_ns = placements_schedule(account->placements).waiting_ns;
    return row;
}

static void show(struct accounts *accounts, struct account *account, int64_t cpu_ns)
{
    struct usage_row own = own_usage(account);
    double switches = fmax((double)own.voluntary_switches + (double)own.forced_switches,
                           (double)placements_schedule(account->placements).switches);
    const double now[AMOUNT_COUNT] = {(double)cpu_ns * 1e-9, (double)own.minor_faults + (double)own.major_faults,
                                      switches, (double)own.read_bytes, (double)own.written_bytes};
    for (enum amount i = 0; i < AMOUNT_COUNT; i++) {
        if (now[i] >= 0)
            histories_add(accounts->histories, &amounts[i], i == AMOUNT_CPU ? account->rank : -1,
                          fmax(now[i] - account->shown[i], 0));
        account->shown[i] = fmax(account->shown[i], now[i]);
    }
}

/* A container's filter is on the monitor too, and lets it make the calls that an agent makes at exit. */
static void see_filters(const struct accounts *accounts, struct process *process, int64_t filter_count)
{
    if (process != NULL && filter_count > accounts->own_filter_count)
        SHARED_STORE(process->block->has_own_filter, 1);
}

/* False if the process has gone. */
static bool read_account(struct accounts *accounts, struct account *account, bool is_last)
{
    struct usage_reading reading;
    if (!usage_read(account->pid, &reading) || reading.start_time != account->start_time)
        return false;
    see_filters(accounts, account->process, reading.filter_count);
    reading.row.peak_bytes = MAX(reading.row.peak_bytes, account->usage.peak_bytes);
    if (reading.row.read_bytes < 0) /* it is hidden once the process has died */
        usage_copy_io(&reading.row, &account->usage);
    account->usage = reading.row;
    account->has_news = true;
    placements_read(account->placements, account->id, reading.thread_count,
                    recorder_events(accounts->session->recorder));
    show(accounts, account, reading.cpu_ns);
    if (reading.resident_bytes > 0 && !is_last)
        histories_add(accounts->histories, &memory, account->rank, (double)reading.resident_bytes);
    return true;
}

static void take_environment(struct accounts *accounts, struct account *account)
{
    survey_add_environment(accounts->session->survey, account->environment);
    g_clear_pointer(&account->environment, g_strfreev);
}

static void write_account(const struct account *account, struct batch *rows)
{
    struct usage_row row = own_usage(account);
    batch_add(rows, TABLE_USAGE, &row);
    placements_write(account->placements, account->id, rows);
}

static void close_account(struct accounts *accounts, struct account *account)
{
    write_account(account, recorder_events(accounts->session->recorder));
    struct account *ancestor = account_of(accounts, account->ancestor);
    struct usage_row own = own_usage(account);
    if (ancestor != NULL && own.read_bytes >= 0) {
        usage_add_io(&ancestor->children, &own, 1);
        usage_add_io(&ancestor->children, &account->children, 1);
    }
    take_environment(accounts, account);
    counting_close(accounts->session->counting, account->counts);
    placements_free(account->placements);
    g_hash_table_remove(accounts->by_pid, GINT_TO_POINTER(account->pid));
    g_free(account);
}

static const struct account *find_ancestor(const struct accounts *accounts, pid_t parent)
{
    struct usage_reading reading;
    for (int i = 0; i < ANCESTORS_MAX && g_hash_table_size(accounts->by_pid) > 0; i++, parent = reading.parent) {
        if (account_of(accounts, parent) != NULL || !usage_read_stat(parent, &reading))
            return account_of(accounts, parent);
    }
    return NULL;
}

static struct account *open_account(struct accounts *accounts, pid_t pid, const struct usage_reading *reading)
{
    const struct account *ancestor = find_ancestor(accounts, reading->parent);
    struct account *account = g_new(struct account, 1);
    *account = (struct account){
        .pid = pid,
        .ancestor = ancestor != NULL ? ancestor->pid : 0,
        .start_time = reading->start_time,
        .placements = placements_new(pid),
        .counts = counting_open(accounts->session->counting, pid, ancestor != NULL ? ancestor->counts : NULL)};
    usage_take_io(&account->usage, "");
    struct usage_reading before; /* a shell that ends in an exec brings the I/O of all that it has run */
    if (reading->has_waited && usage_read(pid, &before))
        usage_copy_io(&account->children, &before.row);
    g_hash_table_insert(accounts->by_pid, GINT_TO_POINTER(pid), account);
    return account;
}

void accounts_begin(struct accounts *accounts, struct process *process)
{
    struct usage_reading reading = {.start_time = -1};
    usage_read_stat(process->pid, &reading);
    struct account *account = account_of(accounts, process->pid);
    if (account != NULL && account->start_time != reading.start_time) {
        close_account(accounts, account);
        account = NULL;
    }
    if (account == NULL)
        account = open_account(accounts, process->pid, &reading);
    else /* all that it has used goes to the new program */
        batch_add(recorder_events(accounts->session->recorder), TABLE_USAGE,
                  &(struct usage_row){.process = account->id, .is_final = true});
    account->process = process;
    account->id = process->id;
    account->rank = process->rank;
    see_filters(accounts, process, usage_read_filter_count(process->pid));
    counting_follow(account->counts, process);
    g_strfreev(account->environment);
    account->environment = survey_read_environment(accounts->session->survey, process->pid);
}

/* A process is mostly gone before the monitor hears of its end, so its agent leaves what the kernel said last. */
static void take_last_words(struct accounts *accounts, struct account *account, const struct last_words *shared)
{
    struct last_words words = *shared;
    words.io[sizeof words.io - 1] = words.status[sizeof words.status - 1] = '\0';
    usage_take_rusage(&account->usage, &words.usage);
    usage_take_io(&account->usage, words.io);
    int64_t peak_kib = text_number(words.status, "VmHWM");
    if (peak_kib < 0)
        peak_kib = words.usage.ru_maxrss;
    account->usage.peak_bytes = MAX(account->usage.peak_bytes, CLAMP(peak_kib, 0, INT64_MAX / 1024) * 1024);
    account->usage.is_final = true;
    const char *cpus = text_field(words.status, "Cpus_allowed_list");
    if (cpus != NULL)
        placements_set_main(account->placements, cpus);
    show(accounts, account, (int64_t)((uint64_t)account->usage.user_ns + (uint64_t)account->usage.system_ns));
}

void accounts_end(struct accounts *accounts, struct process *process, enum process_ending ending)
{
    struct account *account = account_of(accounts, process->pid);
    if (account == NULL || account->process != process)
        return;
    account->process = NULL;
    counting_leave(accounts->session->counting, account->counts);
    if (ending == ENDING_EXEC)
        return;
    if (SHARED_LOAD(process->block->last_words.is_written))
        take_last_words(accounts, account, &process->block->last_words);
    else
        read_account(accounts, account, true);
    close_account(accounts, account);
}

static void record_cost(struct accounts *accounts, int64_t now_ns, int64_t cost_ns)
{
    struct series_sink sink = survey_sink(accounts->session->survey);
    int64_t sources_ns = survey_cpu_ns(accounts->session->survey);
    cost_ns += MAX(sources_ns - accounts->sources_cpu_ns, 0);
    accounts->sources_cpu_ns = sources_ns;
    series_add(&accounts->cost, &sink, accounts->cost.end_ns, now_ns, (double)cost_ns * 1e-9);
}

void accounts_beat(struct accounts *accounts, int64_t now_ns)
{
    if (now_ns < accounts->due_ns)
        return;
    int64_t before_ns = clock_read_ns(CLOCK_THREAD_CPUTIME_ID);
    g_autoptr(GList) all = g_hash_table_get_values(accounts->by_pid);
    for (const GList *link = all; link != NULL; link = link->next) {
        struct account *account = link->data;
        if (!read_account(accounts, account, false) && account->process == NULL)
            close_account(accounts, account);
    }
    histories_advance(accounts->histories, now_ns);
    int64_t cost_ns = clock_read_ns(CLOCK_THREAD_CPUTIME_ID) - before_ns;
    accounts->due_ns = pacing_next_ns(&accounts->pace, now_ns, cost_ns, ACCOUNTS_SHARE);
    record_cost(accounts, now_ns, cost_ns);
}

void accounts_finish(struct accounts *accounts, int64_t now_ns)
{
    g_autoptr(GList) all = g_hash_table_get_values(accounts->by_pid);
    for (const GList *link = all; link != NULL; link = link->next)
        close_account(accounts, link->data);
    histories_advance(accounts->histories, now_ns);
    record_cost(accounts, now_ns, 0);
}

void accounts_write(struct accounts *accounts, struct batch *increments, bool commit)
{
    GHashTableIter iterator;
    g_hash_table_iter_init(&iterator, accounts->by_pid);
    for (gpointer value; g_hash_table_iter_next(&iterator, NULL, &value);) {
        struct account *account = value;
        take_environment(accounts, account);
        if (account->has_news)
            write_account(account, increments);
        account->has_news &= !commit;
    }
    histories_write(accounts->histories, increments, commit);
    series_write(&accounts->cost, increments, commit);
}
