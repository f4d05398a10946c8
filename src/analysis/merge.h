/* Adding the threads of one file after another to a profile, after which nothing of the file is needed. */
#ifndef SONDE_ANALYSIS_MERGE_H
#define SONDE_ANALYSIS_MERGE_H

#include "analysis/fold.h"
#include "analysis/sums.h"

struct merger {
    struct profile *profile;
    const struct profile_options *options;
    struct estimate *estimate;
    struct fold *fold;   /* NULL if nothing is folded */
    GArray *sums;        /* struct function_sums, by function */
    GArray *in_focus;    /* bool, by function */
    struct tally nodes;  /* uint32_t: the profile's node, by the pair of parent and function */
    GArray *heaviest_ns; /* double, by node: its longest total time in any thread */
    uint32_t process_serial;
    struct sample_sum samples;
    double alive_ns, unsampled_ns;
};

struct merger *merger_new(struct profile *profile, const struct profile_options *options);
void merger_free(struct merger *merger);

/* The estimate, folded as the options say, of what THREAD did in ACTIVITY. It lasts until the next one. */
const struct estimate *merger_estimate(struct merger *merger, const struct recording *recording,
                                       const struct thread *thread, const struct activity *activity);

void merger_add_file(struct merger *merger, struct recording *recording, const char *host);

/* After the last file: finds the callers by which stripped code is known. */
void merger_find_landmarks(struct merger *merger);

/* For COUNT more nodes. Returns the rows of `heaviest_ns`. */
double *merger_make_room(struct merger *merger, uint32_t count);

/* The profile's node for FUNCTION below PARENT, old or new. */
uint32_t merger_node(struct merger *merger, uint32_t parent, uint32_t function);

bool merger_is_in_focus(struct merger *merger, uint32_t function);

#endif
