#include "parallel/gather.h"

#include <inttypes.h>
#include <string.h>

struct gatherer gatherer_open(const struct mpi_options *options)
{
    return (struct gatherer){
        .mpi = mpi_profile_new(),
        .options = options,
        .roles = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, g_free),
        .sites = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free),
    };
}

void gatherer_close(struct gatherer *gatherer)
{
    mpi_profile_free(gatherer->mpi);
    g_hash_table_unref(gatherer->roles);
    g_hash_table_unref(gatherer->sites);
}

bool gathered_role(const struct gatherer *gatherer, const char *name, enum call_role *role)
{
    const enum call_role *known = g_hash_table_lookup(gatherer->roles, name);
    if (known)
        *role = *known;
    return known != NULL;
}

static const char *keep_name(struct gatherer *gatherer, const struct call_site *site)
{
    void *name;
    if (g_hash_table_lookup_extended(gatherer->roles, site->name, &name, NULL))
        return name;
    name = (char *)catalog_keep(gatherer->catalog, site->name);
    g_hash_table_insert(gatherer->roles, name, g_memdup(&site->role, sizeof site->role));
    return name;
}

uint32_t gather_site(struct gatherer *gatherer, const struct call_site *site)
{
    GArray *sites = gatherer->mpi->sites;
    g_autofree char *key = g_strdup_printf("%" PRIx32 " %" PRIx64 " %s", site->caller, site->address, site->name);
    const uint32_t *known = g_hash_table_lookup(gatherer->sites, key);
    uint32_t index = known ? *known : sites->len;
    if (!known) {
        struct mpi_calls calls = {.site = {keep_name(gatherer, site), site->role, site->caller, site->address}};
        g_array_append_val(sites, calls);
        g_hash_table_insert(gatherer->sites, g_steal_pointer(&key), g_memdup(&index, sizeof index));
    }
    struct call_site *kept = &gathered_site(gatherer, index)->site;
    if (!kept->file && site->file && *site->file) {
        kept->file = catalog_keep(gatherer->catalog, site->file);
        kept->line = site->line;
    }
    return index;
}

void gather_calls(struct gatherer *gatherer, struct mpi_rank *rank, uint32_t site, const struct call_sums *sums)
{
    struct mpi_calls *calls = gathered_site(gatherer, site);
    call_sums_add(&calls->sums, sums);
    if (!rank)
        return;
    call_sums_add(&rank->sums, sums);
    if (gatherer->options->rank_calls) {
        struct rank_calls own = {rank->world, rank->rank, calls->site.name, *sums};
        g_array_append_val(gatherer->mpi->rank_calls, own);
    }
}

void gather_traffic(struct gatherer *gatherer, struct mpi_rank *rank, enum traffic_kind kind, int64_t peer,
                    struct volume volume)
{
    struct mpi_profile *mpi = gatherer->mpi;
    if (volume.count <= 0)
        return;
    volume.bytes = MAX(volume.bytes, 0);
    volume_add(&mpi->traffic[kind], volume);
    if (!rank) {
        volume_add(&mpi->locality[kind].unknown, volume);
        return;
    }
    if (kind == TRAFFIC_MESSAGE)
        volume_add(&rank->sent, volume);
    if (gatherer->options->pairs) {
        bool is_in_world = peer >= 0 && peer < g_array_index(mpi->worlds, struct mpi_world, rank->world).size;
        struct mpi_pair pair = {rank->rank, is_in_world ? (int32_t)peer : PEER_UNKNOWN, rank->world, volume};
        g_array_append_val(mpi->pairs[kind], pair);
    }
}

void gather_size(struct gatherer *gatherer, uint32_t site, int64_t size_class, int64_t count)
{
    if (size_class < 0 || size_class >= SIZE_CLASS_COUNT)
        return;
    int64_t *sum = &gathered_site(gatherer, site)->sizes[size_class];
    *sum = add_saturating(*sum, count);
}

void gather_anew(struct gatherer *gatherer)
{
    struct mpi_profile *mpi = gatherer->mpi;
    for (guint i = 0; i < mpi->sites->len; i++)
        *gathered_site(gatherer, i) = (struct mpi_calls){.site = gathered_site(gatherer, i)->site};
    for (guint i = 0; i < mpi->ranks->len; i++) {
        struct mpi_rank *rank = &g_array_index(mpi->ranks, struct mpi_rank, i);
        rank->sums = (struct call_sums){0};
        rank->sent = (struct volume){0};
        rank->blocked = (struct call_time){0};
        rank->file_ns = 0;
    }
    for (int kind = 0; kind < TRAFFIC_KIND_COUNT; kind++)
        g_array_set_size(mpi->pairs[kind], 0);
    g_array_set_size(mpi->rank_calls, 0);
    memset(mpi->traffic, 0, sizeof mpi->traffic);
    memset(mpi->locality, 0, sizeof mpi->locality);
}
