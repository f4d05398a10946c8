/*
 * The working state of planning one file, and the passes that fill it in, in the order in which they run. Together
 * they divide the code into ranges, find every way in which one range refers to another, and judge from that which
 * ranges begin with a true entry.
 */
#ifndef SONDE_PLAN_PLAN_H
#define SONDE_PLAN_PLAN_H

#include "plan/arch.h"
#include "plan/cfi.h"
#include "plan/imports.h"

#define NO_RANGE UINT32_MAX

enum symbol_kind {
    SYMBOL_FUNCTION,
    SYMBOL_IFUNC,          /* stands at its resolver, but names what that returns */
    SYMBOL_IMPLEMENTATION, /* an IFUNC's name, copied to one of its implementations */
    SYMBOL_UNTYPED,        /* global, and perhaps a function whose author left out .type */
    SYMBOL_LABEL,
    SYMBOL_DATA,
};

struct symbol {
    const char *name; /* of `length` bytes, which leave out a version */
    uint32_t length;
    uint32_t address, size;
    uint8_t kind; /* enum symbol_kind */
    bool is_exported, is_local;
    bool is_obsolete; /* exported only in an old version */
};

enum range_kind {
    RANGE_GAP,
    RANGE_FUNCTION,
    RANGE_PLT
};

enum range_trait {
    /* What symbols and unwind tables say of it. */
    TRAIT_DECLARED = 1 << 0, /* a function symbol stands at its start */
    TRAIT_NESTED = 1 << 1,   /* it starts within the function before it */
    TRAIT_FRAGMENT = 1 << 2,
    TRAIT_NOT_AN_ENTRY = 1 << 3,
    TRAIT_RUNTIME = 1 << 4,
    TRAIT_INSPECTS_CALLER = 1 << 5,
    /* What its code does. */
    TRAIT_STARTS_IN_FRAME = 1 << 6,
    TRAIT_UNDECODABLE = 1 << 7,
    TRAIT_RUNS_OFF_END = 1 << 8,
    TRAIT_MAY_RETURN = 1 << 9,
    TRAIT_HAS_FRAME = 1 << 10,
    TRAIT_USES_RED_ZONE = 1 << 11,
    TRAIT_JUMPS_INDIRECTLY = 1 << 12,
    TRAIT_USES_RETURN_ADDRESS = 1 << 13,
    TRAIT_CALLS_OUT = 1 << 14,
    /* How it is reached. */
    TRAIT_CALLED = 1 << 15,
    TRAIT_ADDRESS_TAKEN = 1 << 16,
    TRAIT_TAIL_CALLED = 1 << 17,
    TRAIT_BRANCHED_TO = 1 << 18, /* as a compiler reaches a fragment, and seldom a function */
    TRAIT_JUMPED_TO_IN_FRAME = 1 << 19,
    TRAIT_ENTANGLED = 1 << 20,  /* it jumps into the middle of what is not known to be a fragment, or the reverse */
    TRAIT_HAS_LABELS = 1 << 21, /* an address within it is taken */
    TRAIT_BRANCH_INTO_PATCH = 1 << 22,
};

/* A function, a PLT stub, or what lies between them. */
struct range {
    uint32_t start, end;
    uint32_t code_end;   /* where the padding at its end begins */
    uint32_t traits;     /* enum range_trait */
    uint32_t owner;      /* the range that it is a part of, or itself */
    uint32_t final_call; /* the target of a call that ends it with no frame on the stack, or 0 */
    uint32_t label;      /* an address within it that it computes, or 0 */
    uint32_t open_jumps; /* indirect jumps that may leave it */
    uint8_t kind;        /* enum range_kind */
    uint8_t patch_end;   /* where a patch would end, from its start */
    const uint8_t *code;
    const struct import *import; /* what a PLT stub jumps through */
};

enum reference_kind {
    REFERENCE_CALL,
    REFERENCE_JUMP,
    REFERENCE_BRANCH, /* conditional, or through a table */
    REFERENCE_JUMP_IN_FRAME,
    REFERENCE_LANDING_PAD,
    REFERENCE_ADDRESS,
    REFERENCE_READ,
    REFERENCE_CALL_SLOT, /* through the pointer at `target` */
    REFERENCE_JUMP_SLOT,
    REFERENCE_OFFSET_TABLE, /* `target` may be a table of jumps */
    REFERENCE_POINTER_TABLE,
};

struct reference {
    uint32_t from; /* a range, or NO_RANGE for data */
    uint32_t target;
    uint8_t kind; /* enum reference_kind */
};

struct plan {
    const struct elf_file *file, *debug_file;
    GArray *symbols; /* struct symbol, by address and then with the name that a user would expect first */
    GArray *imports;
    GArray *frames; /* struct cfi_range */
    struct range *ranges;
    uint32_t range_count;
    uint32_t code_start, code_end;
    uint32_t *range_index; /* for each block of the code, the first range that ends after its start */
    GArray *references;
    const char *refusal;
    enum image_unwinder unwinder, hidden_unwinder;
    bool is_stripped;
};

/* symbols.c: fills in `symbols`, and the facts that follow from names. */
void plan_read_symbols(struct plan *plan);
void plan_sort_symbols(struct plan *plan);
const struct symbol *plan_symbols_at(const struct plan *plan, uint64_t address, unsigned *count);

/* exceptions.c: fills in `unwinder` and `hidden_unwinder`, from the symbols and imports. */
void plan_find_unwinder(struct plan *plan);

/* ranges.c: divides all code into `ranges`. */
void plan_divide(struct plan *plan);
uint32_t plan_range_at(const struct plan *plan, uint64_t address);

/* scan.c: decodes every range, for its traits and its `references`. */
void plan_scan(struct plan *plan);

/* pointers.c: adds the references that jump tables, relocations, data and exception tables make. */
void plan_find_pointers(struct plan *plan);
void plan_add_reference(GArray *references, uint32_t from, uint64_t target, enum reference_kind kind);

/* judge.c: draws the conclusions, after which each range's verdict can be asked for. */
void plan_judge(struct plan *plan);
enum image_refusal plan_entry_refusal(const struct plan *plan, const struct range *range);

#endif
