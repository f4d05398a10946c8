#include "compare/owners.h"

#include "analysis/own_time.h"

#include <string.h>

enum sort {
    SORT_PENDING,
    SORT_PROGRAM,
    SORT_RUNTIME,
    SORT_OPENMP,
    SORT_MPI,
    SORT_INSIDE, /* of a library that is known by its entries */
    /* Entries. One below another of its own sort is an inside. */
    SORT_BLAS,
    SORT_LAPACK,
    SORT_OTHER_ENTRY,
};

static bool has_any_prefix(const char *text, const char *const *prefixes)
{
    for (; *prefixes; prefixes++)
        if (g_str_has_prefix(text, *prefixes))
            return true;
    return false;
}

static enum sort judge(const struct catalog *catalog, uint32_t index)
{
    static const char *const calls[] = {"MPI_", "PMPI_", "shmem_", "pshmem_", NULL};
    static const char *const teams[] = {"libgomp", "libomp.", "libomp-", "libiomp", NULL};
    static const char *const closed[] = {"libmkl",     "libflexiblas",   "libcuda",  "libcublas",
                                         "libcufft",   "libcusparse",    "libcudnn", "libamdhip",
                                         "librocblas", "libhsa-runtime", NULL};
    static const struct {
        const char *group;
        enum sort sort;
    } entries[] = {{"blas", SORT_BLAS},        {"cblas", SORT_BLAS},       {"lapack", SORT_LAPACK},
                   {"fftw", SORT_OTHER_ENTRY}, {"hdf5", SORT_OTHER_ENTRY}, {"scalapack", SORT_OTHER_ENTRY}};
    const struct function *function = catalog_function(catalog, index);
    const struct module *module = catalog_module(catalog, function->module);
    if (has_any_prefix(function->symbol, calls) || module_is_mpi(module))
        return SORT_MPI;
    for (size_t i = 0; i < G_N_ELEMENTS(entries); i++)
        if (strcmp(catalog->groups->pdata[function->group], entries[i].group) == 0)
            return entries[i].sort;
    if (has_any_prefix(module->name, teams))
        return SORT_OPENMP;
    if (module->home_group != GROUP_NONE || has_any_prefix(module->name, closed))
        return SORT_INSIDE;
    /* Generated code is the program's, though its module has a name in brackets. */
    return module->is_runtime && strcmp(module->name, "[anonymous]") != 0 ? SORT_RUNTIME : SORT_PROGRAM;
}

static enum sort sort_of(const struct catalog *catalog, uint32_t function, struct tally *sorts)
{
    char *sort = tally_get(sorts, function);
    if (*sort == SORT_PENDING)
        *sort = (char)judge(catalog, function);
    return (enum sort)(*sort);
}

/* What an entry calls is its own, but for other libraries' entries and for callbacks into the program. */
static bool stays_with_entry(const struct catalog *catalog, uint32_t entry, uint32_t function, struct tally *sorts)
{
    enum sort sort = sort_of(catalog, function, sorts), above = sort_of(catalog, entry, sorts);
    if (sort >= SORT_BLAS)
        return sort == above || above == SORT_BLAS;
    const struct module *module = catalog_module_of(catalog, function);
    return sort != SORT_MPI &&
           (sort != SORT_PROGRAM || !module->is_executable || module == catalog_module_of(catalog, entry));
}

struct owner owner_of(const struct catalog *catalog, struct owner above, uint32_t function, struct tally *sorts)
{
    if (above.kind == OWNER_MPI ||
        (above.kind == OWNER_ENTRY && stays_with_entry(catalog, above.function, function, sorts)))
        return above;
    uint32_t named = *catalog_function(catalog, function)->symbol ? function : above.named;
    switch (sort_of(catalog, function, sorts)) {
    case SORT_MPI:
        return (struct owner){OWNER_MPI, function, named};
    case SORT_OPENMP:
        return above.kind == OWNER_OPENMP ? above : (struct owner){OWNER_OPENMP, function, above.named};
    case SORT_RUNTIME:
        return above.kind > OWNER_STARTUP ? above : (struct owner){OWNER_STARTUP, function, 0};
    case SORT_PROGRAM:
        return (struct owner){OWNER_PROGRAM, function, named};
    default:
        return (struct owner){OWNER_ENTRY, function, named};
    }
}
