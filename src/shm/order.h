/*
 * A patch order: the functions of one module that the agent is to patch in this run, and how.
 *
 * The monitor writes it into a sealed memory file, once per module and host, and every process that loads the
 * module maps the same file. All addresses are the module's own (ELF virtual addresses, before the load bias).
 */
#ifndef SONDE_SHM_ORDER_H
#define SONDE_SHM_ORDER_H

#include "shm/stub.h"
#include "shm/wrap.h"

#include <stdint.h>

enum {
    ORDER_CODE_MAX = 64,    /* the most moved code that one site may have */
    ORDER_SEGMENTS_MAX = 4, /* executable segments of one module */
    ORDER_BUILD_ID_MAX = 32,
    SHAPE_DIMENSIONS = 3,
    ORDER_SHAPES_MAX = 255,
};

/* What a patched entry does. */
enum site_role {
    ROLE_PROBE,      /* counted and timed as the heartbeat decides */
    ROLE_COUNT_ONLY, /* counted, never timed: it depends on its return address */
    ROLE_HOOK,       /* tells the agent of an event; `detail` is an enum site_hook */
    ROLE_UNSEEN,     /* nothing: it is patched only to be wrapped */
};

enum site_hook {
    HOOK_EXIT,      /* libc's _exit, which every orderly end passes through */
    HOOK_EXEC,      /* libc's execve */
    HOOK_BACKTRACE, /* libc's backtrace, which must not show the agent's frames */
    HOOK_CATCH,     /* __cxa_begin_catch: the frames that an exception left have ended */
    HOOK_LONGJMP,   /* libc's longjmp in all its forms */
    HOOK_VFORK,     /* libc's vfork, whose child leaves its calls running in our memory */
    HOOK_CALLER,    /* dlopen and dlsym, which act on who called them and must not see a thunk */
    HOOK_FIND_RULE, /* libgcc's _Unwind_Find_FDE, which knows no rules for stubs */
    HOOK_PRCTL,     /* by which a program begins to forbid itself system calls */
    HOOK_SYSCALL,   /* libc's syscall, by which it may do the same */
    HOOK_COUNT,
};

struct order_site {
    /* Bit i set: 32 bits with a relative address start at byte i of the moved code. The code is assembled as though
     * it stood at `entry`, so the agent corrects each for the code's real address. */
    uint64_t fixups;
    uint32_t entry;
    /* Where in the order's code the moved instructions are. They end in the jump back into the function. */
    uint32_t code_offset;
    uint8_t original[ORDER_PATCH_BYTES]; /* what the patch replaces */
    uint8_t code_size;
    uint8_t patch_offset : 3; /* from the entry to the patch, past a landing pad that must stay */
    uint8_t role : 3;         /* enum site_role */
    uint8_t is_wrapped : 1;   /* the order has a wrap rule for its entry */
    uint8_t reaches_next : 1; /* no other function lies between this one and the next site */
    uint8_t detail;           /* a hook's enum site_hook; for a probe, 1 + the index of its shape rule, or 0 */
};

/* Where one number comes from when a function is entered. Arguments are the integer and pointer ones, from 0. */
enum shape_source {
    SHAPE_NONE,
    SHAPE_VALUE,     /* the argument itself, an int */
    SHAPE_REFERENCE, /* the int that the argument points to, as Fortran passes it */
};

struct shape_argument {
    uint8_t source; /* enum shape_source */
    uint8_t index;
};

enum shape_kind {
    SHAPE_DIRECT,       /* `dimensions` are the problem's size */
    SHAPE_MAKES_HANDLE, /* the result is a handle (an FFTW plan). dimensions[0] is a count, and dimensions[1] is
                           the argument that points to that many sizes, `stride` bytes apart */
    SHAPE_USES_HANDLE,  /* dimensions[0] is such a handle, or a reference to one */
};

/* How to read a call's problem size from its arguments. */
struct shape_rule {
    uint8_t kind; /* enum shape_kind */
    uint8_t stride;
    struct shape_argument dimensions[SHAPE_DIMENSIONS];
};

struct order_segment {
    uint32_t start, end;
    uint32_t protection; /* PROT_*, as the loader maps it */
    uint32_t room;       /* from `end` to the module's next segment */
};

/* Followed by the sites and the wrap rules, each in ascending order of entry, then the shape rules, then the code.
 * A wrap rule without a site is for a function that can't be patched, but that wrappers may call. */
struct order {
    uint32_t site_count, wrap_count, shape_count, code_size;
    uint32_t segment_count;
    uint32_t guard_count; /* 0, or wrap_count: after the stubs is then room for a guard for each rule */
    struct order_segment segments[ORDER_SEGMENTS_MAX];
    /* By these the agent checks that the module in memory is the one that was planned. */
    uint64_t dynamic_address;
    uint64_t build_id_address;
    uint64_t build_id_size; /* 0 if the module has none */
    uint8_t build_id[ORDER_BUILD_ID_MAX];
};

static inline const struct order_site *order_sites(const struct order *order)
{
    return (const struct order_site *)(order + 1);
}

static inline const struct wrap_rule *order_wraps(const struct order *order)
{
    return (const struct wrap_rule *)(order_sites(order) + order->site_count);
}

static inline const struct shape_rule *order_shapes(const struct order *order)
{
    return (const struct shape_rule *)(order_wraps(order) + order->wrap_count);
}

static inline const uint8_t *order_code(const struct order *order)
{
    return (const uint8_t *)(order_shapes(order) + order->shape_count);
}

#endif
