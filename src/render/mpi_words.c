/* How sites, code and ranks are named. */
#include "render/mpi.h"

#include "render/words.h"

#include <inttypes.h>
#include <string.h>

enum {
    BRIEF_HINT_WIDTH = 36
};

const struct term traffic_terms[TRAFFIC_KIND_COUNT] = {
    [TRAFFIC_MESSAGE] = {"messages", "messages"},
    [TRAFFIC_NEIGHBOUR] = {"neighbourhood", "neighbourhood"},
    [TRAFFIC_PUT] = {"puts", "puts"},
    [TRAFFIC_GET] = {"gets", "gets"},
    [TRAFFIC_ATOMIC] = {"atomics", "atomics"},
};

const struct term wait_terms[WAIT_CAUSE_COUNT] = {
    [LATE_SENDER] = {"late sender", "late_sender"},
    [LATE_RECEIVER] = {"late receiver", "late_receiver"},
    [LATE_IN_COLLECTIVE] = {"collective", "collective"},
};

const char *library_name(const struct mpi_profile *mpi)
{
    return mpi->is_shmem ? "OpenSHMEM" : "MPI";
}

const char *describe_place(struct page *page, const struct call_site *site)
{
    if (site->file) {
        const char *slash = strrchr(site->file, '/');
        return page_format(page, "%s:%" PRId64, slash ? slash + 1 : site->file, site->line);
    }
    if (site->caller == 0)
        return "";
    const struct catalog *catalog = page->profile->catalog;
    const struct function *caller = catalog_function(catalog, site->caller);
    if (!*caller->symbol)
        return page_format(page, "%s+0x%" PRIx64, catalog_module_of(catalog, site->caller)->name,
                           (uint64_t)site->address);
    int64_t offset = site_offset(catalog, site);
    const char *name = page_name(page, site->caller);
    return offset > 0 ? page_format(page, "%s+0x%" PRIx64, name, (uint64_t)offset) : name;
}

const char *describe_site(struct page *page, const struct call_site *site)
{
    const char *place = describe_place(page, site);
    return *place ? page_format(page, "%s at %s", site->name, place) : site->name;
}

const char *describe_code(struct page *page, const struct mpi_code *code)
{
    switch (code->kind) {
    case CODE_FUNCTION:
        return page_name(page, code->function);
    case CODE_BEFORE:
        return page_format(page, "the code before %s", describe_site(page, &code->site));
    case CODE_CALL:
        return describe_site(page, &code->site);
    default:
        return "(not known)";
    }
}

const char *describe_rank(struct page *page, uint32_t world, int32_t rank)
{
    if (page->explanation->mpi->worlds->len > 1)
        return page_format(page, "%" PRId32 " of launch %" PRIu32, rank, world + 1);
    return page_format(page, "%" PRId32, rank);
}

const char *hint_of_function(struct page *page, uint32_t function)
{
    const struct function *entry = catalog_function(page->profile->catalog, function);
    const struct function_profile *figures = profile_find(page->profile, function);
    if (*entry->symbol)
        return NULL;
    return figures ? page_keep(page, profile_hint(page->profile, figures)) : entry->hint;
}

const char *brief_hint(struct page *page, uint32_t function)
{
    const char *hint = hint_of_function(page, function);
    if (!hint)
        return "";
    return page_keep(
        page, words_fitted_clauses(page_format(page, "hint: %.*s", (int)strcspn(hint, ";"), hint), BRIEF_HINT_WIDTH));
}

const char *bytes_cell(struct page *page, int64_t bytes)
{
    struct count count = mpi_count(page->explanation->mpi, bytes);
    return bytes > 0 ? page_marked(page, count.quality, page_keep(page, words_bytes((double)bytes))) : "";
}

const char *share_cell(struct page *page, double time_ns, enum quality quality)
{
    double available_ns = page->explanation->mpi->efficiency.available_ns;
    return time_ns > 0 && available_ns > 0 ? page_share(page, figure_of(time_ns, quality), available_ns) : "";
}
