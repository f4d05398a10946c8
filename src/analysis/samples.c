/* Splits the exclusive time of a thread's contexts by its samples. The contexts of one function form one pool. */
#include "analysis/estimate.h"

#include <math.h>

/* How far a pool's samples may fall short of its time, beyond noise, for it to count as having run throughout. */
#define ON_CPU_TOLERANCE 0.15

/* For a thread that has no sample to tell. */
#define USUAL_PERIOD_NS 1e7

enum {
    MAX_STEPS = 128
}; /* from a context down to a sample */

struct sample {
    uint32_t pool;          /* the usage of the context's function */
    uint32_t context, node; /* nodes; the same if the context's own code was running */
    double count, weight_ns, squares_ns2;
};

/* The samples of one pool that end in a function, and those that pass through it. */
struct share {
    struct sample_sum self, through;
    const struct sample *last; /* so that recursion counts once */
};

struct pool {
    double exclusive_ns;
    struct sample_sum all, deeper;
    double scale; /* from a deeper sample's weight to wall time */
    bool ran_throughout;
};

struct splitter {
    struct estimate *estimate;
    double period_ns;
    double *exclusive_ns;    /* by usage */
    double *visits;          /* by usage: at most how often the thread entered or came back to its contexts */
    double *sampled_ns;      /* by usage: the weight of the samples that pass through it below their contexts */
    uint32_t *first_context; /* by usage */
    uint32_t *next_context;  /* by node */
    struct tally shares;     /* by usage, for the current pool */
};

static void sample_sum_add(struct sample_sum *sum, const struct sample *sample)
{
    sum->count += sample->count;
    sum->weight_ns += sample->weight_ns;
    sum->squares_ns2 += sample->squares_ns2;
}

static double telling_count(struct sample_sum sum)
{
    return effective_count(sum.weight_ns, sum.squares_ns2);
}

/* The usages from SAMPLE's end up to its context, which is left out. Returns how many there are. */
static size_t steps_of(const struct tree *tree, const struct sample *sample, uint32_t steps[MAX_STEPS])
{
    size_t count = 0;
    for (uint32_t at = sample->node; at != sample->context && at != TREE_ROOT && count < MAX_STEPS;
         at = tree->nodes[at].parent)
        steps[count++] = tree->nodes[at].function;
    return count;
}

static void count_shares(struct splitter *splitter, const struct sample *sample)
{
    uint32_t steps[MAX_STEPS];
    size_t count = steps_of(&splitter->estimate->tree, sample, steps);
    for (size_t i = 0; i < count; i++) {
        struct share *share = tally_get(&splitter->shares, steps[i]);
        if (i == 0)
            sample_sum_add(&share->self, sample);
        if (share->last != sample)
            sample_sum_add(&share->through, sample);
        share->last = sample;
    }
}

/* How much time the untimed calls of the usage INDEX may have spent asleep or in the kernel, where bursts see it. */
static double hidden_limit_ns(const struct splitter *splitter, uint32_t index)
{
    const struct usage *usage = estimate_usage(splitter->estimate, index);
    const struct calls_sum *calls = &usage->calls;
    if (calls->untimed_ns == 0 || usage->has_unmeasured_calls)
        return INFINITY;
    double high_ns = calls->untimed_ns + Z_95 * sqrt(calls->untimed_variance_ns2) + timing_bias_ns(calls, calls->calls);
    return fmax(high_ns - splitter->sampled_ns[index], 0);
}

/* PART's share of the time that POOL's samples don't account for, had all functions slept alike. */
static double hidden_share_ns(const struct pool *pool, struct sample_sum part)
{
    if (pool->ran_throughout || pool->exclusive_ns == INFINITY || part.count == 0)
        return 0;
    return part.weight_ns * fmax(pool->exclusive_ns / pool->all.weight_ns - 1, 0);
}

/* Adds what is not known about the part of POOL's time that PART's samples stand for. */
static void add_error(struct margin *margin, const struct pool *pool, struct sample_sum part, double limit_ns)
{
    if (part.count == 0)
        return;
    double value_ns = part.weight_ns * pool->scale;
    if (pool->ran_throughout) {
        double fraction = fmin(part.weight_ns / pool->all.weight_ns, 1);
        double trials = fmin(telling_count(pool->all), telling_count(part) / fraction);
        struct bounds share = bounds_of_share(fraction * trials, trials);
        margin_add_noise(margin, value_ns, share.low * pool->exclusive_ns, share.high * pool->exclusive_ns);
        /* What the samples fall short by, beyond their noise, may have been spent asleep in any one function. */
        double noise = Z_95 / sqrt(telling_count(pool->all));
        margin_add_bias(margin, value_ns, fmin(value_ns, part.weight_ns * (1 + noise)));
        return;
    }
    struct bounds factor = bounds_of_count(telling_count(part));
    margin_add_noise(margin, value_ns, factor.low * value_ns, fmin(factor.high * value_ns, pool->exclusive_ns));
    margin->above_bias += fmin(hidden_share_ns(pool, part), limit_ns);
}

static void add_share_errors(struct splitter *splitter, const struct pool *pool)
{
    for (uint32_t i = 0; i < splitter->shares.count; i++) {
        const struct share *share = tally_row(&splitter->shares, i);
        struct usage *usage = estimate_usage(splitter->estimate, (uint32_t)splitter->shares.keys[i]);
        usage->sample_count += share->through.count;
        double limit_ns = hidden_limit_ns(splitter, (uint32_t)splitter->shares.keys[i]);
        add_error(&usage->self_margin, pool, share->self, limit_ns);
        add_error(&usage->total_margin, pool, share->through, limit_ns);
        /* Without a probe, it may be an unseen frame above any of the other samples. */
        if (!usage->is_leaf && !usage->is_probed)
            usage->total_margin.above_bias += (pool->deeper.weight_ns - share->through.weight_ns) * pool->scale;
    }
    tally_empty(&splitter->shares);
    splitter->estimate->from_samples_ns += pool->deeper.weight_ns * pool->scale;
}

/* What the deeper functions may have too much, the context's function has too little. */
static void add_context_error(const struct splitter *splitter, struct usage *usage, const struct pool *pool)
{
    double limit_ns = 0;
    for (uint32_t i = 0; i < splitter->shares.count; i++) {
        const struct share *share = tally_row(&splitter->shares, i);
        limit_ns +=
            fmin(hidden_share_ns(pool, share->self), hidden_limit_ns(splitter, (uint32_t)splitter->shares.keys[i]));
    }
    struct margin deeper = {0};
    add_error(&deeper, pool, pool->deeper, limit_ns);
    struct margin mirrored = {deeper.above_squared, deeper.below_squared, deeper.above_bias, deeper.below_bias};
    margin_add(&usage->self_margin, &mirrored);
}

static double take(struct tree *tree, uint32_t context, double wanted_ns)
{
    double taken_ns = fmin(wanted_ns, tree->nodes[context].self_ns);
    tree->nodes[context].self_ns -= taken_ns;
    return taken_ns;
}

/* Gives TIME_NS to the path that leads from CONTEXT as SAMPLE's leads from its own. */
static void graft(struct tree *tree, uint32_t context, const struct sample *sample, double time_ns)
{
    uint32_t steps[MAX_STEPS], at = context;
    for (size_t count = steps_of(tree, sample, steps); count > 0; count--)
        at = tree_add(tree, at, steps[count - 1]);
    tree->nodes[at].self_ns += time_ns;
}

/*
 * A sample's time comes from its own context while that has any, then from the pool's others. So each function gets
 * its pooled share, and each context's subtree still adds up to what was timed.
 */
static void move_time(struct splitter *splitter, uint32_t index, struct sample *samples, size_t count, double scale)
{
    struct tree *tree = &splitter->estimate->tree;
    for (struct sample *sample = samples; sample < samples + count; sample++) {
        double wanted_ns = sample->node == sample->context ? 0 : sample->weight_ns * scale;
        double taken_ns = take(tree, sample->context, wanted_ns);
        tree->nodes[sample->node].self_ns += taken_ns;
        sample->weight_ns = wanted_ns - taken_ns;
    }
    uint32_t context = splitter->first_context[index];
    for (struct sample *sample = samples; sample < samples + count; sample++) {
        while (sample->weight_ns > 0 && context != TREE_ROOT) {
            double taken_ns = take(tree, context, sample->weight_ns);
            if (taken_ns > 0)
                graft(tree, context, sample, taken_ns);
            sample->weight_ns -= taken_ns;
            if (sample->weight_ns > 0)
                context = splitter->next_context[context];
        }
    }
}

/* Samples are evenly spaced, so a visit's count is off by less than one. Only many short visits are as noisy as
 * Poisson's. */
static bool ran_throughout(const struct pool *pool, double visits, double period_ns)
{
    double variance_ns2 = period_ns * fmin(pool->exclusive_ns, (visits + 1) * period_ns / 4);
    return pool->exclusive_ns - pool->all.weight_ns <=
           ON_CPU_TOLERANCE * pool->exclusive_ns + Z_95 * sqrt(variance_ns2);
}

/* Where no sample lies deeper, untimed callees may yet have had as much as goes unseen. */
static void add_unseen_error(struct usage *usage, double exclusive_ns, double period_ns)
{
    double unseen_ns = MIN(exclusive_ns, UNSEEN_SAMPLES * period_ns);
    usage->self_margin.below_squared += usage->is_leaf ? 0 : unseen_ns * unseen_ns;
}

/* The COUNT samples of the pool of the usage INDEX. Uses up their weights. */
static void split_pool(struct splitter *splitter, uint32_t index, struct sample *samples, size_t count)
{
    struct usage *usage = estimate_usage(splitter->estimate, index);
    struct pool pool = {.exclusive_ns = splitter->exclusive_ns[index], .scale = 1};
    for (size_t i = 0; i < count; i++) {
        sample_sum_add(&pool.all, &samples[i]);
        if (samples[i].node != samples[i].context) {
            sample_sum_add(&pool.deeper, &samples[i]);
            count_shares(splitter, &samples[i]);
        }
    }
    usage->sample_count += pool.all.count;
    pool.ran_throughout = ran_throughout(&pool, splitter->visits[index], splitter->period_ns);
    if (pool.ran_throughout)
        pool.scale = pool.exclusive_ns / pool.all.weight_ns;
    if (pool.deeper.count == 0) {
        add_unseen_error(usage, pool.exclusive_ns, splitter->period_ns);
        return;
    }
    add_context_error(splitter, usage, &pool);
    usage->has_lost_time = true;
    add_share_errors(splitter, &pool);
    move_time(splitter, index, samples, count, pool.scale);
}

static int compare_by_pool(const void *a, const void *b)
{
    const struct sample *first = a, *second = b;
    return (first->pool > second->pool) - (first->pool < second->pool);
}

/* Finds the contexts and visits of the pools that have SAMPLES, and the time of all. */
static void survey_pools(const struct splitter *splitter, const GArray *samples)
{
    const struct estimate *estimate = splitter->estimate;
    g_autofree bool *has_samples = g_new0(bool, estimate->usages->len + 1);
    double *restrict exclusive_ns = splitter->exclusive_ns;
    for (guint i = 0; i < samples->len; i++) {
        uint32_t pool = g_array_index(samples, struct sample, i).pool;
        has_samples[pool] = true;
        splitter->visits[pool] = (double)estimate_usage(estimate, pool)->calls.timed_calls;
    }
    const struct tree_node *nodes = estimate->tree.nodes;
    for (uint32_t at = 1, count = estimate->tree.count; at < count; at++) {
        uint32_t own = nodes[at].function, above = nodes[nodes[at].parent].function;
        exclusive_ns[own] += nodes[at].self_ns;
        if (!(has_samples[own] | has_samples[above]) || nodes[at].self_ns <= 0)
            continue;
        splitter->next_context[at] = splitter->first_context[own];
        splitter->first_context[own] = at;
        if (nodes[at].parent != TREE_ROOT)
            splitter->visits[above] += (double)estimate_usage(estimate, own)->calls.timed_calls;
    }
}

static void weigh_usages(struct splitter *splitter, const GArray *samples)
{
    for (guint i = 0; i < samples->len; i++)
        count_shares(splitter, &g_array_index(samples, struct sample, i));
    for (uint32_t i = 0; i < splitter->shares.count; i++) {
        const struct share *share = tally_row(&splitter->shares, i);
        splitter->sampled_ns[splitter->shares.keys[i]] = share->through.weight_ns;
    }
    tally_empty(&splitter->shares);
}

static void split_pools(struct splitter *splitter, GArray *samples)
{
    const struct tree *tree = &splitter->estimate->tree;
    guint usage_count = splitter->estimate->usages->len;
    g_autofree double *exclusive_ns = splitter->exclusive_ns = g_new0(double, usage_count + 1);
    g_autofree uint32_t *first_context = splitter->first_context = g_new0(uint32_t, usage_count + 1);
    g_autofree uint32_t *next_context = splitter->next_context = g_new(uint32_t, tree->count);
    g_autofree double *visits = splitter->visits = g_new0(double, usage_count + 1);
    splitter->sampled_ns = g_new0(double, usage_count + 1);
    survey_pools(splitter, samples);
    weigh_usages(splitter, samples);
    g_array_sort(samples, compare_by_pool);
    struct usage *usages = estimate_usage(splitter->estimate, 0);
    double period_ns = splitter->period_ns;
    for (guint index = 0, start = 0, end = 0; index < usage_count; index++, start = end) {
        uint32_t sampled = end < samples->len ? g_array_index(samples, struct sample, end).pool : usage_count;
        for (; index < sampled; index++)
            add_unseen_error(&usages[index], exclusive_ns[index], period_ns);
        while (end < samples->len && g_array_index(samples, struct sample, end).pool == index)
            end++;
        if (end > start)
            split_pool(splitter, index, &g_array_index(samples, struct sample, start), end - start);
    }
}

static double weight_of(const GArray *samples)
{
    double weight_ns = 0;
    for (guint i = 0; i < samples->len; i++)
        weight_ns += g_array_index(samples, struct sample, i).weight_ns;
    return weight_ns;
}

/* Adds SAMPLES that lie in no context, each with SCALE times its weight. */
static void add_loose_samples(struct splitter *splitter, const GArray *samples, double scale)
{
    struct pool pool = {.exclusive_ns = INFINITY, .scale = scale};
    for (guint i = 0; i < samples->len; i++) {
        const struct sample *sample = &g_array_index(samples, struct sample, i);
        sample_sum_add(&pool.deeper, sample);
        count_shares(splitter, sample);
        splitter->estimate->tree.nodes[sample->node].self_ns += sample->weight_ns * scale;
    }
    add_share_errors(splitter, &pool);
}

static bool may_hide_calls(const struct usage *usage)
{
    return usage->calls.timed_calls > 0 && !usage->is_leaf;
}

/* Takes up to WANTED_NS from all contexts that can have untimed callees, in proportion. Returns what it got. */
static double take_from_all(struct estimate *estimate, double wanted_ns)
{
    struct tree *tree = &estimate->tree;
    double room_ns = 0;
    for (uint32_t at = 1; at < tree->count; at++)
        room_ns += may_hide_calls(estimate_usage_at(estimate, at)) ? tree->nodes[at].self_ns : 0;
    if (room_ns <= 0)
        return 0;
    for (uint32_t at = 1; at < tree->count; at++) {
        struct usage *usage = estimate_usage_at(estimate, at);
        if (!may_hide_calls(usage))
            continue;
        double taken_ns = take(tree, at, tree->nodes[at].self_ns * wanted_ns / room_ns);
        usage->has_lost_time = true;
        usage->self_margin.above_bias += taken_ns;
    }
    return fmin(wanted_ns, room_ns);
}

static void add_samples_of_unknown_context(struct splitter *splitter, const GArray *samples)
{
    struct estimate *estimate = splitter->estimate;
    double weight_ns = weight_of(samples);
    tree_sum(&estimate->tree);
    double unclaimed_ns = fmax(estimate->alive_ns - estimate->tree.nodes[TREE_ROOT].total_ns, 0);
    double found_ns = take_from_all(estimate, weight_ns) + unclaimed_ns;
    add_loose_samples(splitter, samples, fmin(found_ns / weight_ns, 1));
    estimate->has_unknown_context = true;
}

/* False for a sample that is to be left out. */
static bool place_sample(struct estimate *estimate, uint32_t context, uint32_t path, struct sample *sample)
{
    const struct path *paths = (const struct path *)estimate->recording->paths->data;
    bool has_context = context != PATH_ROOT && context != CONTEXT_UNKNOWN;
    bool is_own = has_context && paths[context].function == paths[path].function;
    /* A function whose calls were all timed has this moment in a context of its own: the sample met a probe. */
    const struct usage *running = estimate_find_usage(estimate, path);
    if (!is_own && running && running->is_all_timed)
        return false;
    sample->context = has_context ? estimate_node(estimate, context) : TREE_ROOT;
    sample->node = is_own ? sample->context : estimate_node(estimate, path);
    sample->pool = estimate->tree.nodes[sample->context].function;
    return true;
}

void estimate_from_samples(struct estimate *estimate, const struct activity *activity)
{
    g_autoptr(GArray) pooled = g_array_new(FALSE, FALSE, sizeof(struct sample));
    g_autoptr(GArray) outside = g_array_new(FALSE, FALSE, sizeof(struct sample));
    g_autoptr(GArray) unknown = g_array_new(FALSE, FALSE, sizeof(struct sample));
    double coverage = fmin(activity->sampled_ns / activity->alive_ns, 1);
    struct sample_sum all = {0};
    for (uint32_t i = 0; i < activity->samples.count; i++) {
        const struct sample_sum *sum = tally_row(&activity->samples, i);
        uint32_t context = (uint32_t)(activity->samples.keys[i] >> 32), path = (uint32_t)activity->samples.keys[i];
        struct sample sample = {.count = sum->count,
                                .weight_ns = sum->weight_ns / coverage,
                                .squares_ns2 = sum->squares_ns2 / (coverage * coverage)};
        if (sum->count <= 0 || sum->weight_ns <= 0 || !place_sample(estimate, context, path, &sample))
            continue;
        sample_sum_add(&all, &sample);
        g_array_append_val(context == PATH_ROOT ? outside : context == CONTEXT_UNKNOWN ? unknown : pooled, sample);
    }
    struct splitter splitter = {
        .estimate = estimate,
        .period_ns = all.count > 0 ? all.squares_ns2 / all.weight_ns : USUAL_PERIOD_NS,
        .shares = TALLY_OF(struct share),
    };
    split_pools(&splitter, pooled);
    add_loose_samples(&splitter, outside, 1);
    if (unknown->len > 0)
        add_samples_of_unknown_context(&splitter, unknown);
    tally_clear(&splitter.shares);
    g_free(splitter.sampled_ns);
}
