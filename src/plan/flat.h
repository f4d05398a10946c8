/*
 * An image as one block of bytes without pointers, which is the same in memory and in the cache: a header, then the
 * sites, functions, name offsets, moved code and strings.
 */
#ifndef SONDE_PLAN_FLAT_H
#define SONDE_PLAN_FLAT_H

#include "plan/elf_file.h"
#include "plan/image.h"

/* Raise it with every change to this layout or to what the planner decides, so that cached plans are not reused. */
enum {
    PLANNER_VERSION = 8
};

#define FLAT_NO_SITE UINT32_MAX

/* All that a plan depends on. */
struct flat_key {
    uint64_t planner_version, machine;
    uint64_t size, modified_s, modified_ns;
    uint64_t device, inode, changed_s, changed_ns; /* only without a build ID, so that hosts can share a cache */
    uint64_t debug_stamp;
    uint64_t is_outline; /* see image_open_outline() */
    uint8_t build_id[ORDER_BUILD_ID_MAX];
};

struct flat_header {
    uint64_t checksum; /* of all that follows it */
    struct flat_key key;
    struct order identity;
    uint32_t site_count, function_count, name_count, code_size, string_size;
    uint32_t soname, build_id, refusal; /* offsets of strings */
    uint32_t needed_count;              /* they are the first names */
    uint32_t is_stripped, unwinder, hidden_unwinder;
};

struct flat {
    const struct flat_header *header;
    const struct order_site *sites;
    const struct image_function *functions;
    const uint32_t *names;
    const uint8_t *code;
    const char *strings;
};

struct flat_key flat_key_of(const struct elf_file *file);

/* Joins the PARTS, whose sizes are in their header. */
GBytes *flat_pack(const struct flat *parts);

/* Finds the parts in BYTES. False unless it is whole, made for KEY, and every index in it is within bounds. */
bool flat_unpack(GBytes *bytes, const struct flat_key *key, struct flat *parts);

#endif
