/* Whose time a node of a call tree is. */
#ifndef SONDE_COMPARE_OWNERS_H
#define SONDE_COMPARE_OWNERS_H

#include "analysis/catalog.h"

enum owner_kind {
    OWNER_NONE,
    OWNER_STARTUP, /* a run-time library, until the program's own code is reached */
    OWNER_PROGRAM,
    OWNER_ENTRY,  /* the way into a numerical library or a GPU's */
    OWNER_MPI,    /* a call of MPI or OpenSHMEM */
    OWNER_OPENMP, /* its runtime */
};

/* All zeros is the root's. */
struct owner {
    enum owner_kind kind;
    uint32_t function;
    uint32_t named; /* the nearest owner that has a symbol, or 0 */
};

/* The owner of FUNCTION below ABOVE. SORTS is a TALLY_OF(char) that lasts for the run, so that each is judged once. */
struct owner owner_of(const struct catalog *catalog, struct owner above, uint32_t function, struct tally *sorts);

#endif
