/*
 * A run's time, charged to names that mean the same in another run: the insides of MPI, of numerical libraries and of
 * the language's run-time libraries count for the function through which they were reached.
 */
#ifndef SONDE_COMPARE_CHARGES_H
#define SONDE_COMPARE_CHARGES_H

#include "parallel/explanation.h"

enum charge_kind {
    CHARGE_FUNCTION,
    CHARGE_MPI,
    CHARGE_KERNEL,
    CHARGE_COPY,
    CHARGE_ENTRY,   /* an entry method of Charm++, whose time is among the functions too */
    CHARGE_WAITING, /* within OpenMP's runtime, or a thread that runs nothing of the program */
    CHARGE_KIND_COUNT,
};

/* As JSON spells them. */
extern const char *const charge_kind_names[CHARGE_KIND_COUNT];

/* Nanoseconds. */
enum charge_part {
    PART_ALL,     /* summed over all threads */
    PART_MAIN,    /* over the main threads */
    PART_LONGEST, /* of the thread that has most */
    PART_ASLEEP,  /* off the CPU while other threads of the process worked */
    PART_COUNT,
};

/* Its texts are interned. */
struct charge {
    enum charge_kind kind;
    const char *name, *module;
    const char *engine;                 /* another library in which most of the time passed, or NULL */
    const char *hint;                   /* or NULL */
    const char *caller, *caller_module; /* only of stripped code: what stands in for it against another build */
    double parts_ns[PART_COUNT];
    struct margin margin;
    enum quality quality;
    struct count calls;
};

struct charger;

struct charger *charger_new(void);
void charger_free(struct charger *charger);
struct profile_listener charger_listener(struct charger *charger);

/* Of struct charge, for the run that was read with that listener. One name may have several. */
GArray *charger_charges(const struct charger *charger, const struct explanation *explanation);

/* The time in MODULE's own code, whoever it is charged to. */
double charger_module_ns(const struct charger *charger, uint32_t module);

/* The most threads that worked side by side in one process, whatever made them. */
int64_t charger_working_threads(const struct charger *charger);

#endif
