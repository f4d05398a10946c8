#include "parallel/explanation.h"

#include "parallel/charm_tables.h"
#include "parallel/openmp_tables.h"
#include "parallel/tables.h"
#include "parallel/traced.h"

/* The trace may name functions that the tables did not. */
static void admit_new_functions(struct profile *profile, guint known)
{
    guint count = profile->catalog->functions->len;
    profile->position = g_renew(uint32_t, profile->position, count);
    for (guint i = known; i < count; i++)
        profile->position[i] = 0;
}

/* The MPI beneath Charm++ is the runtime's, which polls and never waits: no verdict follows from it. */
static struct explanation *explain(struct profile *profile, struct gatherer *gatherer, bool is_charm, const char *run)
{
    struct explanation *explanation = g_new0(struct explanation, 1);
    struct mpi_profile *mpi = gatherer->mpi;
    explanation->profile = profile;
    if (mpi->ranks->len == 0 && (mpi->sites->len == 0 || is_charm))
        return explanation;
    if (mpi->has_events && gatherer->options->trace && !is_charm) {
        guint known = profile->catalog->functions->len;
        traced_gather(gatherer, run, &profile->facts);
        admit_new_functions(profile, known);
    }
    mpi_profile_conclude(mpi, profile->catalog);
    explanation->mpi = g_steal_pointer(&gatherer->mpi);
    if (is_charm)
        return explanation;
    explanation->stall = stall_find(mpi, profile->catalog, profile->facts.is_running);
    explanation->verdict = verdict_of(mpi, explanation->stall);
    return explanation;
}

/* The threads of a run that hung waited for as long as the user watched it. */
static void add_openmp(struct explanation *explanation, struct openmp_profile *openmp)
{
    if (!explanation) {
        openmp_profile_free(openmp);
        return;
    }
    explanation->openmp = openmp;
    explanation->thread_verdict = thread_verdict_of(explanation->verdict.kind == VERDICT_STALLED ? NULL : openmp);
}

static void add_gpu(struct explanation *explanation, struct gpu_profile *gpu)
{
    if (explanation)
        explanation->gpu = gpu;
    else
        gpu_profile_free(gpu);
}

/* Tells a caller's listener of the threads and files too, after those that make the explanation. */
struct tee {
    const struct profile_listener *first, *second;
};

static void tee_row(void *data, struct recording *recording, const struct row *row)
{
    const struct tee *tee = data;
    tee->first->add_row(tee->first->data, recording, row);
}

static void tee_thread(void *data, const struct thread *thread, const struct estimate *estimate)
{
    const struct tee *tee = data;
    tee->second->add_thread(tee->second->data, thread, estimate);
}

static void tee_file(void *data, const struct recording *recording, const char *host)
{
    const struct tee *tee = data;
    tee->first->end_file(tee->first->data, recording, host);
    tee->second->end_file(tee->second->data, recording, host);
}

static void tee_run(void *data, struct facts *facts)
{
    const struct tee *tee = data;
    tee->first->end_run(tee->first->data, facts);
}

struct explanation *explanation_read(const char *run, const struct explanation_options *options, GError **error)
{
    struct gatherer gatherer = gatherer_open(&options->mpi);
    struct table_reader *tables = table_reader_new(&gatherer);
    const struct profile_listener mpi_listener = table_reader_listener(tables);
    struct openmp_reader *regions = openmp_reader_new(&mpi_listener);
    const struct profile_listener openmp_listener = openmp_reader_listener(regions);
    struct charm_reader *chares = charm_reader_new(&openmp_listener);
    const struct profile_listener listener = charm_reader_listener(chares);
    struct profile_options profile_options = options->profile;
    struct gpu_reader *gpus = gpu_reader_new(&listener);
    const struct profile_listener gpu_listener = gpu_reader_listener(gpus);
    struct tee tee = {&gpu_listener, options->profile.listener};
    const struct profile_listener both = {&tee, tee_row, tee_thread, tee_file, tee_run, gpu_listener.site_times};
    profile_options.listener = tee.second ? &both : &gpu_listener;
    struct profile *profile = profile_read(run, &profile_options, error);
    table_reader_free(tables);
    struct charm_profile *charm = charm_reader_finish(chares);
    struct explanation *explanation = profile ? explain(profile, &gatherer, charm != NULL, run) : NULL;
    if (explanation)
        explanation->charm = charm;
    else
        charm_profile_free(charm);
    gatherer_close(&gatherer);
    add_openmp(explanation, openmp_reader_finish(regions));
    add_gpu(explanation, gpu_reader_finish(gpus));
    return explanation;
}

void explanation_free(struct explanation *explanation)
{
    if (!explanation)
        return;
    charm_profile_free(explanation->charm);
    stall_free(explanation->stall);
    gpu_profile_free(explanation->gpu);
    openmp_profile_free(explanation->openmp);
    mpi_profile_free(explanation->mpi);
    profile_free(explanation->profile);
    g_free(explanation);
}
