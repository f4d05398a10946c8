/*
 * What sonde knows about one ELF file: its functions, their names, and which entries are safe to patch and how.
 *
 * Finding this out means decoding the whole file, so the result is cached per build. An image never changes once it
 * is open, and any thread may read it. All addresses are the file's own virtual addresses.
 */
#ifndef SONDE_PLAN_IMAGE_H
#define SONDE_PLAN_IMAGE_H

#include "shm/order.h"

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

#define IMAGE_NO_FUNCTION UINT32_MAX

enum image_function_flag {
    FUNCTION_EXPORTED = 1 << 0, /* in the dynamic symbol table, or the implementation of an IFUNC that is */
    FUNCTION_FRAGMENT = 1 << 1, /* a part split off another function (.cold); `owner` is that function, if known */
    /* It may be counted but never timed: it reads or changes its return address, returns twice, switches stacks, or
     * ends in a jump to a function that does (dlopen, dlsym). */
    FUNCTION_USES_RETURN_ADDRESS = 1 << 2,
    /* It calls and jumps to no other function, except imports from the C library proper that take no callback. */
    FUNCTION_LEAF = 1 << 3,
};

/* Why an entry can't be patched. */
enum image_refusal {
    REFUSAL_NONE,
    REFUSAL_TOO_SHORT,
    REFUSAL_BRANCH_INTO_PATCH,
    REFUSAL_NOT_AN_ENTRY, /* a fragment, _start, a signal trampoline, code that is fallen into */
    REFUSAL_UNMOVABLE,    /* an instruction that can't be moved or decoded */
    REFUSAL_MODULE,       /* the whole file: see image_facts.refusal */
    REFUSAL_RUNTIME,      /* part of an unwinder or a sanitizer that was linked in */
};

struct image_function {
    uint32_t start, size;
    uint32_t owner;  /* its own index, unless it is a fragment of a known function */
    uint16_t flags;  /* enum image_function_flag */
    uint8_t refusal; /* enum image_refusal */
    uint8_t name_count;
    uint32_t names; /* private: read them with image_function_name() */
    uint32_t site;  /* private: read it with image_function_site() */
};

enum image_unwinder {
    UNWINDER_NONE,
    UNWINDER_GCC,
    UNWINDER_LLVM,
    UNWINDER_NONGNU,  /* the nongnu libunwind, or one with names that are not known */
    UNWINDER_UNKNOWN, /* there may be one, without names */
    UNWINDER_COUNT
};

struct image_facts {
    const char *soname;                  /* "" if it has none */
    const char *const *needed;           /* DT_NEEDED, ending in NULL */
    const char *build_id;                /* in hexadecimal; "" if it has none */
    const char *refusal;                 /* NULL, or why nothing in the file may be patched: "it is Go code" */
    bool is_stripped;                    /* neither it nor a separate debug file has a full symbol table */
    enum image_unwinder unwinder;        /* the one that it exports */
    enum image_unwinder hidden_unwinder; /* one that was linked in for its own use */
    struct order identity;               /* an order's header with the segments and identity filled in, and no sites */
};

struct image;

/*
 * The folder in which images are cached: $SONDE_CACHE_DIR, else sonde/ in the user's cache folder. It is created
 * private. Returns NULL and says why if it can't be had, or if another user could write into it.
 */
char *image_cache_locate(GError **error);

/*
 * Opens PATH, from CACHE_DIR if it is there and sound, else by planning it and storing the result. CACHE_DIR may be
 * NULL, and failing to store is no error. Names come from a separate debug file where one matches. Returns NULL for
 * a file that can't be read or is not ELF for this architecture. Safe to call from several threads at once.
 */
struct image *image_open(const char *path, const char *cache_dir, GError **error);

/* The same without decoding any code, which takes most of the time: functions have places and names, but no sites. */
struct image *image_open_outline(const char *path, const char *cache_dir, GError **error);

/* The vDSO of the calling process, which is the same in every process of the host. */
struct image *image_open_vdso(GError **error);

void image_close(struct image *image);

const struct image_facts *image_facts(const struct image *image);
bool image_was_cached(const struct image *image);

/* All functions and fragments, in ascending order of address, without overlap. */
const struct image_function *image_functions(const struct image *image, uint32_t *count);

/* The index of the function or fragment that holds ADDRESS, or IMAGE_NO_FUNCTION. */
uint32_t image_function_at(const struct image *image, uint64_t address);

/*
 * Name number ALIAS (below name_count) of a function, raw and without a symbol version. Name 0 is the one that a user
 * would expect: MPI_Send before PMPI_Send, malloc before __libc_malloc. An IFUNC's implementations have its name.
 */
const char *image_function_name(const struct image *image, uint32_t function, unsigned alias);

/* How to patch a function, with role and detail 0 and its moved code in *CODE. NULL if it is refused. */
const struct order_site *image_function_site(const struct image *image, uint32_t function, const uint8_t **code);

#endif
