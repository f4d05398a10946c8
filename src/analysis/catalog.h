/* The modules, groups and functions of a whole run, each once, whatever ids the hosts' files give them. */
#ifndef SONDE_ANALYSIS_CATALOG_H
#define SONDE_ANALYSIS_CATALOG_H

#include "analysis/tally.h"
#include "store/records.h"

#include <glib.h>
#include <stdbool.h>

/* These stand in where a definition was lost to damage. */
enum {
    MODULE_LOST = 0,
    FUNCTION_LOST = 0
};

enum {
    GROUP_NONE = 0
};

struct module {
    const char *name, *path;
    bool is_executable;
    bool is_startup;     /* the C library or the loader, whose frames lie above every program */
    bool is_runtime;     /* one of those, a language's run-time library, or part of MPI */
    bool has_gap;        /* some process had it loaded without its probes */
    bool has_group;      /* some of its functions are in a standard group */
    uint32_t home_group; /* the group that all of its code serves, or GROUP_NONE */
};

struct function {
    uint32_t module, group;
    int64_t offset;
    const char *symbol; /* "" for stripped code */
    const char *dimensions;
    const char *hint;  /* the monitor's, or NULL */
    bool is_remainder; /* the code of its module that lies in no known function */
    bool is_leaf, is_region;
};

/* All text is valid UTF-8 and lasts as long as the catalog. */
struct catalog {
    GArray *modules;   /* struct module */
    GArray *functions; /* struct function */
    GPtrArray *groups; /* names */
    GStringChunk *texts;
    GHashTable *module_by_identity, *group_by_name, *region_by_name;
    struct tally function_by_place;
};

struct catalog *catalog_new(void);
void catalog_free(struct catalog *catalog);

/* A lasting copy of TEXT, with what is not UTF-8 replaced. */
const char *catalog_keep(struct catalog *catalog, const char *text);

/* The same, for a text that may be among TEXTS already. */
const char *text_keep_once(GStringChunk *texts, const char *text);

/* These return the index, old or new. */
uint32_t catalog_add_module(struct catalog *catalog, const struct module_row *row);
uint32_t catalog_add_function(struct catalog *catalog, const struct function_row *row, uint32_t module);

static inline struct function *catalog_function(const struct catalog *catalog, uint32_t function)
{
    return &g_array_index(catalog->functions, struct function, function);
}

static inline struct module *catalog_module(const struct catalog *catalog, uint32_t module)
{
    return &g_array_index(catalog->modules, struct module, module);
}

static inline struct module *catalog_module_of(const struct catalog *catalog, uint32_t function)
{
    return catalog_module(catalog, catalog_function(catalog, function)->module);
}

/* `module+0xoffset`, or `module+?` for a remainder. The caller frees it. */
char *catalog_place(const struct catalog *catalog, uint32_t function);

/* The symbol, or the place for stripped code. The caller frees it. */
char *catalog_symbol(const struct catalog *catalog, uint32_t function);

/* The same, demangled. That takes microseconds, so it is done only for what is shown. The caller frees it. */
char *catalog_name(const struct catalog *catalog, uint32_t function);

/* Whether PATTERN is the function's place, or as it is or as a glob its symbol or name, with parameters or not. */
bool catalog_function_matches(const struct catalog *catalog, uint32_t function, const char *pattern);

#endif
