/* What all classes have in common: their rows in the report, and what earlier runs knew of them. */
#include "tuner/tuner.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

struct class *class_new(struct lane *lane, const void *subject, uint64_t key, const struct tuning_decision *decision)
{
    uint32_t row = decision != NULL ? __atomic_fetch_add(&tuner.block->result_count, 1, __ATOMIC_RELAXED) : 0;
    struct class *class =
        row < TUNING_CLASSES_MAX && lane->class_count < LANE_SLOTS * 3 / 4 ? calloc(1, sizeof *class) : NULL;
    if (class == NULL) {
        lane->is_full = true;
        tuner_note("There are too many classes of calls, and the later ones are left alone.");
        return NULL;
    }
    class->subject = subject;
    class->key = key;
    class->cores = tuner_cores();
    class->guard = (struct guard){.countdown = INT32_MAX, .calls = &class->unreported_calls, .is_own = true};
    if (decision != NULL) {
        class->result = &tuner.block->results[row];
        class->result->decision = *decision;
        class->result->decision.cores = class->cores;
        class->guard.calls = &class->result->calls;
        class->guard.countdown = 1;
        STORE(class->result->is_ready, 1);
    }
    lane->class_count++;
    return *lane_slot(lane, subject, key) = class;
}

const struct tuning_decision *class_recall(const struct class *class)
{
    const struct tuning_decision *own = &class->result->decision, *known = tuner.block->known;
    bool is_frozen = tuner.mode == TUNING_FROZEN, is_foreign = false;
    for (; known < tuner.block->known + tuner.block->known_count; known++) {
        if (strcmp(known->function, own->function) != 0 || strcmp(known->shape, own->shape) != 0)
            continue;
        if (strcmp(known->own_build, own->own_build) != 0)
            is_foreign = true;
        else if (is_frozen || (known->own_threads == own->own_threads && known->cores == own->cores))
            return known;
    }
    if (is_frozen && is_foreign)
        tuner_note("Some frozen decisions are ignored: they were made for another build of the program's library.");
    return NULL;
}

void class_note(struct lane *lane, struct class *class, uint64_t ticks, double work)
{
    struct learner *learner = &class->learner;
    unsigned best = learner->best;
    lane->account.elapsed_ns = tuner_elapsed_ns();
    class->work += work * (learner->stint > 0 ? learner->stint : 1);
    learner_note(learner, &lane->account, (double)ticks * tuner.block->ns_per_tick, work);
    if (learner->best != best)
        class->result->settled_ns = lane->account.elapsed_ns;
    if (class->cores != tuner_cores()) {
        class->cores = tuner_cores();
        learner_forget(learner);
    }
}

void class_publish(struct class *class, const struct tuning_choice *best)
{
    const struct learner *learner = &class->learner;
    struct tuning_result *result = class->result;
    class->way = learner->current;
    class->guard.countdown = learner->stint > 0 ? (int32_t)learner->stint : 1;
    double rate = learner_rate(learner), own_rate = learner_own_rate(learner);
    result->decision.choice = *best;
    result->decision.rate = rate;
    result->decision.own_rate = own_rate;
    result->decision.time_ns = learner->clock_ns;
    result->saved_ns = learner->unpriced_work > 0 ? NAN : learner->saved_ns;
    result->saved_error_ns = learner->saved_error_ns;
    result->exploring_ns = learner->exploring_ns;
    for (unsigned way = 1; class->site != NULL && own_rate > 0 && way < LOAD(tuner.block->setting_count); way++) {
        double ratio = way == learner->best ? 1 : learner->ways[way].ratio;
        result->gains_ns[way] = ratio > 0 ? (float)((own_rate - rate * ratio) * class->work) : 0;
    }
}
