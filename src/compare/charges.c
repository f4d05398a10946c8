#include "compare/charges.h"

#include "analysis/estimate.h"
#include "compare/owners.h"
#include "compare/workforce.h"

#include <math.h>
#include <string.h>

/* A function that is charged with this much of its total is known as well as the total is. */
#define WHOLE_SHARE 0.999

/* With fewer samples than its time would have had, a function slept. */
#define ASLEEP_SHARE 0.5

const char *const charge_kind_names[CHARGE_KIND_COUNT] = {"function", "mpi", "kernel", "copy", "entry", "waiting"};

struct cell {
    struct owner owner;
    bool is_waiting, is_estimated;
    double parts_ns[PART_COUNT];
    struct margin margin;
};

struct charger {
    struct tally cells;     /* struct cell, by cell_key() */
    struct tally engine_ns; /* double, by the pair of an entry and a module below it */
    struct tally module_ns; /* double */
    struct tally sorts;
    struct workforce *workforces; /* of the file that is being read */
    int64_t working_threads;
};

struct charger *charger_new(void)
{
    struct charger *charger = g_new(struct charger, 1);
    *charger = (struct charger){TALLY_OF(struct cell), TALLY_OF(double), TALLY_OF(double), TALLY_OF(char), NULL, 1};
    return charger;
}

void charger_free(struct charger *charger)
{
    tally_clear(&charger->cells);
    tally_clear(&charger->engine_ns);
    tally_clear(&charger->module_ns);
    tally_clear(&charger->sorts);
    g_free(charger->workforces);
    g_free(charger);
}

static uint64_t cell_key(const struct cell *cell)
{
    return tally_pair(cell->owner.function, cell->is_waiting ? UINT32_MAX : cell->owner.named);
}

static void add_node(struct cell *cell, const struct usage *usage, double self_ns, double sample_ns)
{
    double share = usage->self_ns > 0 ? fmin(self_ns / usage->self_ns, 1) : 1;
    const struct margin *whole = &usage->self_margin;
    cell->parts_ns[PART_ALL] += self_ns;
    if (sample_ns >= 0 && usage->sample_count * sample_ns < ASLEEP_SHARE * usage->self_ns)
        cell->parts_ns[PART_ASLEEP] += share * (usage->self_ns - usage->sample_count * sample_ns);
    if (usage->self_is_exact)
        return;
    cell->is_estimated = true;
    margin_add(&cell->margin, &(struct margin){whole->below_squared * share, whole->above_squared * share,
                                               whole->below_bias * share, whole->above_bias * share});
}

/* Fills CELLS, with one thread's time. SAMPLE_NS is negative unless its sleep is of interest. */
static void charge_tree(struct charger *charger, const struct thread *thread, const struct estimate *estimate,
                        double sample_ns, struct tally *cells)
{
    const struct catalog *catalog = estimate->recording->catalog;
    g_autofree struct owner *owners = g_new0(struct owner, estimate->tree.count + 1);
    for (uint32_t at = 1; at < estimate->tree.count; at++) {
        const struct tree_node *node = &estimate->tree.nodes[at];
        const struct usage *usage = estimate_usage_at(estimate, at);
        struct owner owner = owners[at] = owner_of(catalog, owners[node->parent], usage->function, &charger->sorts);
        if (!(node->self_ns > 0))
            continue;
        const struct cell wanted = {.owner = owner,
                                    .is_waiting = owner.kind == OWNER_OPENMP ||
                                                  (owner.kind == OWNER_STARTUP && thread->number != 0)};
        struct cell *cell = tally_get(cells, cell_key(&wanted));
        if (cell->owner.kind == OWNER_NONE)
            *cell = wanted;
        add_node(cell, usage, node->self_ns, sample_ns);
        uint32_t module = catalog_function(catalog, usage->function)->module;
        if (!wanted.is_waiting)
            *(double *)tally_get(&charger->module_ns, module) += node->self_ns;
        if (owner.kind == OWNER_ENTRY)
            *(double *)tally_get(&charger->engine_ns, tally_pair(owner.function, module)) += node->self_ns;
    }
}

/* Where samples have only divided a function's time among what it is charged with, their errors cancel. */
static void settle_margins(const struct estimate *estimate, struct tally *cells)
{
    for (guint i = 0; i < estimate->usages->len; i++) {
        const struct usage *usage = estimate_usage(estimate, i);
        struct cell *cell = tally_find(cells, tally_pair(usage->function, usage->function));
        if (!cell || !cell->is_estimated || cell->parts_ns[PART_ALL] < WHOLE_SHARE * usage->total_ns)
            continue;
        cell->is_estimated = !usage->is_all_timed || estimate->has_unknown_context ||
                             fabs(cell->parts_ns[PART_ALL] - usage->total_ns) >= 1;
        cell->margin = usage->total_margin;
    }
}

static void add_thread(void *data, const struct thread *thread, const struct estimate *estimate)
{
    struct charger *charger = data;
    if (!charger->workforces)
        charger->workforces = workforces_of(estimate->recording);
    const struct workforce *workforce = &charger->workforces[thread->process];
    charger->working_threads = MAX(charger->working_threads, workforce_size(workforce));
    struct sample_sum samples = workforce_samples(thread);
    double sample_ns =
        estimate->is_sampled && workforce_spares(workforce, thread) ? samples.weight_ns / fmax(samples.count, 1) : -1;
    struct tally cells = TALLY_OF(struct cell);
    charge_tree(charger, thread, estimate, sample_ns, &cells);
    settle_margins(estimate, &cells);
    for (uint32_t i = 0; i < cells.count; i++) {
        const struct cell *part = tally_row(&cells, i);
        struct cell *sum = tally_get(&charger->cells, cells.keys[i]);
        double time_ns = part->parts_ns[PART_ALL];
        sum->owner = part->owner;
        sum->is_waiting = part->is_waiting;
        sum->is_estimated |= part->is_estimated;
        sum->parts_ns[PART_ALL] += time_ns;
        sum->parts_ns[PART_MAIN] += thread->number == 0 ? time_ns : 0;
        sum->parts_ns[PART_LONGEST] = fmax(sum->parts_ns[PART_LONGEST], time_ns);
        sum->parts_ns[PART_ASLEEP] += part->parts_ns[PART_ASLEEP];
        margin_add(&sum->margin, &part->margin);
    }
    tally_clear(&cells);
}

static void end_file(void *data, const struct recording *recording, const char *host)
{
    (void)recording, (void)host;
    g_clear_pointer(&((struct charger *)data)->workforces, g_free);
}

struct profile_listener charger_listener(struct charger *charger)
{
    return (struct profile_listener){.data = charger, .add_thread = add_thread, .end_file = end_file};
}

/* Takes TEXT, which may be NULL. */
static const char *interned(char *text)
{
    const char *kept = g_intern_string(text);
    g_free(text);
    return kept;
}

/* Another compiler, or other flags, make other clones of a function. */
static const char *lasting_name(const struct catalog *catalog, uint32_t function)
{
    static const char *const clones[] = {".isra.", ".part.", ".constprop.", ".lto_priv.", ".llvm.", ".cold", " [clone"};
    char *name = catalog_name(catalog, function);
    for (size_t i = 0; *catalog_function(catalog, function)->symbol && i < G_N_ELEMENTS(clones); i++) {
        char *suffix = strstr(name, clones[i]);
        if (suffix && suffix != name)
            *suffix = '\0';
    }
    return interned(name);
}

static const char *module_name(const struct catalog *catalog, uint32_t function)
{
    return g_intern_string(catalog_module_of(catalog, function)->name);
}

static const char *engine_of(const struct charger *charger, const struct catalog *catalog, const struct cell *cell)
{
    uint32_t own = catalog_function(catalog, cell->owner.function)->module;
    for (guint i = 0; cell->owner.kind == OWNER_ENTRY && i < catalog->modules->len; i++) {
        const double *time_ns = tally_find(&charger->engine_ns, tally_pair(cell->owner.function, i));
        if (time_ns && i != own && *time_ns > cell->parts_ns[PART_ALL] / 2 && !catalog_module(catalog, i)->is_runtime)
            return g_intern_string(catalog_module(catalog, i)->name);
    }
    return NULL;
}

/* An untimed entry that ends in a jump leaves no frame. It is taken to be the one that the code mostly ran under. */
static uint32_t missing_entry(const struct profile *profile, const struct cell *cell)
{
    const struct function *function = catalog_function(profile->catalog, cell->owner.function);
    const struct function_profile *whole = profile_find(profile, cell->owner.function);
    if (cell->owner.kind != OWNER_ENTRY || *function->symbol || !whole || !whole->named_caller)
        return 0;
    return catalog_function(profile->catalog, whole->named_caller)->module == function->module ? whole->named_caller
                                                                                               : 0;
}

static struct charge charge_of(const struct charger *charger, const struct profile *profile, const struct cell *cell)
{
    const struct catalog *catalog = profile->catalog;
    const struct function_profile *whole = profile_find(profile, cell->owner.function);
    struct charge charge = {
        .kind = cell->is_waiting                ? CHARGE_WAITING
                : cell->owner.kind == OWNER_MPI ? CHARGE_MPI
                                                : CHARGE_FUNCTION,
        .module = module_name(catalog, cell->owner.function),
        .engine = engine_of(charger, catalog, cell),
        .margin = cell->margin,
        .quality = cell->is_estimated ? QUALITY_ESTIMATED : QUALITY_EXACT,
        .calls = {0, QUALITY_UNAVAILABLE},
    };
    memcpy(charge.parts_ns, cell->parts_ns, sizeof charge.parts_ns);
    if (!profile->facts.is_whole || (whole && whole->self.quality == QUALITY_AT_LEAST))
        charge.quality = QUALITY_AT_LEAST;
    charge.name = cell->is_waiting ? charge.module : lasting_name(catalog, cell->owner.function);
    if (cell->is_waiting)
        return charge;
    uint32_t entry = missing_entry(profile, cell);
    if (entry) {
        charge.name = lasting_name(catalog, entry);
        charge.quality = quality_weaker(charge.quality, QUALITY_ESTIMATED);
        charge.calls.quality = QUALITY_EXACT;
        return charge;
    }
    if (whole)
        charge.calls = whole->calls;
    if (*catalog_function(catalog, cell->owner.function)->symbol)
        return charge;
    uint32_t named = cell->owner.named;
    charge.hint = whole ? interned(profile_hint(profile, whole)) : NULL;
    charge.caller = named ? lasting_name(catalog, named) : g_intern_static_string("unnamed code");
    charge.caller_module = named ? module_name(catalog, named) : charge.module;
    return charge;
}

static void add_figure(GArray *charges, enum charge_kind kind, const char *name, struct figure time, struct count calls)
{
    struct charge charge = {kind, g_intern_string(name), .parts_ns = {[PART_ALL] = time.value}, .quality = time.quality,
                            .calls = calls};
    if (time.quality == QUALITY_ESTIMATED)
        margin_add_noise(&charge.margin, time.value, time.low, time.high);
    g_array_append_val(charges, charge);
}

static void add_gpu_work(GArray *charges, enum charge_kind kind, const GArray *works, const struct catalog *catalog)
{
    for (guint i = 0; i < works->len; i++) {
        const struct gpu_work *work = &g_array_index(works, struct gpu_work, i);
        add_figure(charges, kind, lasting_name(catalog, work->function), gpu_sum_time(&work->sum),
                   gpu_sum_count(&work->sum));
    }
}

static void add_wrapped(GArray *charges, const struct explanation *explanation)
{
    const struct mpi_profile *mpi = explanation->mpi;
    for (guint i = 0; mpi && i < mpi->calls->len; i++) {
        const struct mpi_calls *calls = &g_array_index(mpi->calls, struct mpi_calls, i);
        add_figure(charges, CHARGE_MPI, calls->site.name, mpi_time(mpi, &calls->sums),
                   mpi_count(mpi, calls->sums.calls));
    }
    for (guint i = 0; explanation->charm && i < explanation->charm->entries->len; i++) {
        const struct entry_method *entry = &g_array_index(explanation->charm->entries, struct entry_method, i);
        add_figure(charges, CHARGE_ENTRY, entry->name, entry->time, entry->calls);
    }
    if (explanation->gpu) {
        add_gpu_work(charges, CHARGE_KERNEL, explanation->gpu->kernels, explanation->profile->catalog);
        add_gpu_work(charges, CHARGE_COPY, explanation->gpu->copies, explanation->profile->catalog);
    }
}

/* A function that ran but was charged with nothing still has its calls, and may have had time that was not seen. */
static void add_timeless(GArray *charges, const struct profile *profile, GHashTable *names)
{
    for (guint i = 0; i < profile->functions->len; i++) {
        const struct function_profile *function = profile_function_at(profile, i);
        const char *symbol = catalog_function(profile->catalog, function->function)->symbol;
        if (function->self.value > 0 || !*symbol)
            continue;
        const char *name = lasting_name(profile->catalog, function->function);
        if (!g_hash_table_add(names, (char *)name))
            continue;
        add_figure(charges, CHARGE_FUNCTION, name, function->self, function->calls);
        g_array_index(charges, struct charge, charges->len - 1).module =
            module_name(profile->catalog, function->function);
    }
}

GArray *charger_charges(const struct charger *charger, const struct explanation *explanation)
{
    GArray *charges = g_array_new(FALSE, FALSE, sizeof(struct charge));
    g_autoptr(GHashTable) names = g_hash_table_new(NULL, NULL), counted = g_hash_table_new(NULL, NULL);
    for (uint32_t i = 0; i < charger->cells.count; i++) {
        const struct cell *cell = tally_row(&charger->cells, i);
        struct charge charge = charge_of(charger, explanation->profile, cell);
        if (!missing_entry(explanation->profile, cell))
            g_hash_table_add(names, (char *)charge.name);
        if (charge.kind == CHARGE_MPI && explanation->mpi)
            continue;
        if (!g_hash_table_add(counted, GUINT_TO_POINTER(cell->owner.function + 1)))
            charge.calls.value = 0;
        g_array_append_val(charges, charge);
    }
    add_wrapped(charges, explanation);
    add_timeless(charges, explanation->profile, names);
    return charges;
}

double charger_module_ns(const struct charger *charger, uint32_t module)
{
    const double *time_ns = tally_find(&charger->module_ns, module);
    return time_ns ? *time_ns : 0;
}

int64_t charger_working_threads(const struct charger *charger)
{
    return charger->working_threads;
}
