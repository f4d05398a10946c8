/*
 * The learning rule: which way the next calls of a class should go, given how long the earlier ones took. It is pure,
 * and knows the ways only by number; way 0 is the program's own. docs/tuning.md gives the rule in words.
 */
#ifndef SONDE_TUNING_LEARNER_H
#define SONDE_TUNING_LEARNER_H

#include <stdbool.h>
#include <stdint.h>

enum {
    WAYS_MAX = 32,
    WAY_OWN = 0,
};

/* Timed calls. Their rate is ns / work. */
struct timings {
    double count, ns, work, squares;
    double span_ns; /* with the untimed calls that they stand for */
};

struct way {
    double ratio;   /* its time over the best way's; 0 if it is not known */
    double loss_ns; /* what its last trial cost */
    double due_ns;  /* on the class's clock */
    unsigned trials;
    bool is_urgent; /* something has changed since then */
};

/* All zeros is a class of which nothing is known. */
struct learner {
    unsigned best, current; /* they differ during a trial */
    unsigned stint;         /* so many calls go the current way, and the last of them is timed */
    unsigned cold_calls;    /* timed calls so far, up to those that fill caches, wake threads and train predictors */
    uint32_t dice;
    double clock_ns; /* the time of all its calls */
    double look_ns;  /* when to look for a trial next */
    double call_ns;  /* what a call takes the best way */
    struct timings usual, window, trial, own;
    double trial_loss_ns;
    bool own_is_stale;
    double saved_ns, saved_error_ns, exploring_ns;
    double unpriced_work, unpriced_ns; /* done in other ways before the program's own was timed */
    struct way ways[WAYS_MAX];
};

/* What a thread has spent on exploring and gained by it, in all its classes. */
struct account {
    double elapsed_ns, spent_ns, saved_ns;
    double mishaps_ns; /* the part of spent_ns that nobody could foresee, such as a long stall */
};

/* What is known of a way before it is tried. */
struct offer {
    bool is_open;
    bool is_promising; /* it is all but sure to win, so its trial waits for no allowance */
    double risk;       /* the loss to expect of a call, as a multiple of its time */
    double setup_ns;   /* loading a library */
};

/* Takes in the timed call that ended a stint. Sets `current` and `stint` for the next. */
void learner_note(struct learner *learner, struct account *account, double call_ns, double work);

/* Whether it is worth working out offers for learner_choose(). */
bool learner_is_curious(const struct learner *learner);

/* Whether the best way's calls scatter as they do when its threads wait for cores. */
bool learner_sees_stalls(const struct learner *learner);

/* The way to try now, or `best` for none. OFFERS has COUNT ways. */
unsigned learner_choose(struct learner *learner, const struct account *account, const struct offer *offers,
                        unsigned count);

void learner_try(struct learner *learner, unsigned way);

/* Takes WAY for the best without a trial. OWN_RATE is an earlier run's, or 0; with it, exploring starts slowly. */
void learner_adopt(struct learner *learner, unsigned way, double own_rate);

/* Time that went into a way before its first call. The account bears it unless the way was promising. */
void learner_charge(struct learner *learner, struct account *account, double setup_ns, bool is_promising);

/* Something has changed, so every way is due again. */
void learner_forget(struct learner *learner);

/* What may still be lost on exploring; negative if it is overdrawn. */
double account_allowance_ns(const struct account *account);

/* 0 if nothing was timed. */
double learner_rate(const struct learner *learner);
double learner_own_rate(const struct learner *learner);

#endif
