#include "monitor/binaries.h"

#include "shm/stub.h"
#include "shm/tuning.h"

#include <fcntl.h>
#include <string.h>
#include <sys/eventfd.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    PLANNERS_MAX = 8,
};

enum state {
    STATE_UNTOUCHED,
    STATE_QUEUED,
    STATE_READY,
};

struct binaries {
    struct selection *selection;
    char *cache_dir;
    GHashTable *by_identity;
    GThreadPool *planners;
    GMutex lock;
    GCond became_ready;
    int ready_fd;
};

static void plan(struct binary *binary)
{
    struct binaries *binaries = binary->binaries;
    g_autoptr(GError) error = NULL;
    if (binary->reachable_path == NULL)
        binary->image = image_open_vdso(&error);
    else if (g_str_has_prefix(binary->name, TUNING_COPY_PREFIX)) /* it is only ever sampled, and may be huge */
        binary->image = image_open_outline(binary->reachable_path, binaries->cache_dir, &error);
    else
        binary->image = image_open(binary->reachable_path, binaries->cache_dir, &error);
    if (binary->image == NULL)
        binary->failure = g_strdup(error->message);

    g_mutex_lock(&binaries->lock);
    g_atomic_int_set(&binary->state, STATE_READY);
    g_cond_broadcast(&binaries->became_ready);
    g_mutex_unlock(&binaries->lock);
}

static void plan_in_background(gpointer binary, gpointer binaries)
{
    plan(binary);
    eventfd_write(((struct binaries *)binaries)->ready_fd, 1);
}

static void binary_free(gpointer data)
{
    struct binary *binary = data;
    for (size_t kind = 0; kind < G_N_ELEMENTS(binary->orders); kind++) {
        for (size_t hooks_only = 0; hooks_only < 2; hooks_only++) {
            struct sealed_order *order = binary->orders[kind][hooks_only];
            if (order == NULL)
                continue;
            if (order->fd >= 0)
                close(order->fd);
            g_hash_table_unref(order->hot_sites);
            module_order_free(order->plan);
            g_free(order);
        }
    }
    g_clear_pointer(&binary->inspector, inspector_free);
    g_clear_pointer(&binary->image, image_close);
    g_free(binary->function_ids);
    g_free(binary->failure);
    g_free(binary->reachable_path);
    g_free(binary->path);
    g_free(binary->name);
    g_free(binary);
}

struct binaries *binaries_new(struct selection *selection, const char *cache_dir)
{
    struct binaries *binaries = g_new0(struct binaries, 1);
    binaries->selection = selection;
    binaries->cache_dir = g_strdup(cache_dir);
    binaries->by_identity = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, binary_free);
    binaries->planners =
        g_thread_pool_new(plan_in_background, binaries, (int)MIN(g_get_num_processors(), PLANNERS_MAX), FALSE, NULL);
    binaries->ready_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    g_mutex_init(&binaries->lock);
    g_cond_init(&binaries->became_ready);
    return binaries;
}

void binaries_free(struct binaries *binaries)
{
    if (binaries == NULL)
        return;
    g_thread_pool_free(binaries->planners, TRUE, TRUE);
    g_hash_table_unref(binaries->by_identity);
    close(binaries->ready_fd);
    g_free(binaries->cache_dir);
    g_free(binaries);
}

int binaries_fd(const struct binaries *binaries)
{
    return binaries->ready_fd;
}

static struct binary *add(struct binaries *binaries, const char *identity, const char *name, const char *path)
{
    struct binary *binary = g_new0(struct binary, 1);
    binary->binaries = binaries;
    binary->name = g_strdup(name);
    binary->path = g_strdup(path);
    binary->kind = selection_module_class(name);
    g_hash_table_insert(binaries->by_identity, g_strdup(identity), binary);
    return binary;
}

static struct binary *without_file(struct binaries *binaries, const char *name, enum state state)
{
    struct binary *binary = g_hash_table_lookup(binaries->by_identity, name);
    if (binary == NULL) {
        binary = add(binaries, name, name, name);
        binary->kind = MODULE_FORBIDDEN;
        binary->state = (int)state;
    }
    return binary;
}

struct binary *binaries_anonymous(struct binaries *binaries)
{
    return without_file(binaries, "[anonymous]", STATE_READY);
}

/* A path by which the monitor reaches what PID calls PATH. */
static char *reach(pid_t pid, const char *root, const char *path)
{
    if (*path == '\0')
        return g_strdup_printf("/proc/%d/exe", pid);
    if (g_str_has_prefix(path, "/proc/self/"))
        return g_strdup_printf("/proc/%d/%s", pid, path + strlen("/proc/self/"));
    return *path == '/' ? g_strconcat(root, path, NULL) : g_strdup_printf("/proc/%d/cwd/%s", pid, path);
}

struct binary *binaries_find(struct binaries *binaries, pid_t pid, const char *root, const char *path)
{
    if (g_str_has_prefix(path, "linux-vdso") || g_str_has_prefix(path, "linux-gate"))
        return without_file(binaries, "[vdso]", STATE_UNTOUCHED);

    g_autofree char *reachable = reach(pid, root, path);
    struct stat status;
    g_autofree char *identity =
        stat(reachable, &status) != 0
            ? g_strdup(reachable)
            : g_strdup_printf("%jx:%jx:%jx:%jx.%lx", (uintmax_t)status.st_dev, (uintmax_t)status.st_ino,
                              (uintmax_t)status.st_size, (uintmax_t)status.st_mtim.tv_sec, status.st_mtim.tv_nsec);
    struct binary *binary = g_hash_table_lookup(binaries->by_identity, identity);
    if (binary != NULL)
        return binary;

    g_autofree char *resolved = *path == '\0'  ? g_file_read_link(reachable, NULL)
                                : *path != '/' ? realpath(reachable, NULL)
                                               : NULL;
    const char *shown = resolved != NULL ? resolved : *path != '\0' ? path : reachable;
    g_autofree char *name = g_path_get_basename(*path != '\0' ? path : shown);
    binary = add(binaries, identity, name, shown);
    binary->is_executable = *path == '\0';
    binary->reachable_path = g_steal_pointer(&reachable);
    return binary;
}

void binary_plan_soon(struct binary *binary)
{
    if (g_atomic_int_compare_and_exchange(&binary->state, STATE_UNTOUCHED, STATE_QUEUED))
        g_thread_pool_push(binary->binaries->planners, binary, NULL);
}

bool binary_is_ready(const struct binary *binary)
{
    return g_atomic_int_get(&binary->state) == STATE_READY;
}

const struct image *binary_image(struct binary *binary)
{
    if (binary_is_ready(binary))
        return binary->image;
    if (g_atomic_int_compare_and_exchange(&binary->state, STATE_UNTOUCHED, STATE_QUEUED))
        plan(binary);
    g_mutex_lock(&binary->binaries->lock);
    while (!binary_is_ready(binary))
        g_cond_wait(&binary->binaries->became_ready, &binary->binaries->lock);
    g_mutex_unlock(&binary->binaries->lock);
    return binary->image;
}

struct inspector *binary_inspector(struct binary *binary)
{
    if (binary->inspector == NULL && binary_image(binary) != NULL)
        binary->inspector = inspector_new(binary->image);
    return binary->inspector;
}

static int seal(GBytes *contents)
{
    gsize bytes;
    const void *data = g_bytes_get_data(contents, &bytes);
    int fd = memfd_create("sonde-order", MFD_CLOEXEC | MFD_ALLOW_SEALING);
    if (fd < 0 || (write(fd, data, bytes) == (ssize_t)bytes &&
                   fcntl(fd, F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_WRITE | F_SEAL_SEAL) == 0))
        return fd;
    close(fd);
    return -1;
}

static bool hooks_catch(const struct order *order)
{
    for (const struct order_site *site = order_sites(order); site < order_sites(order) + order->site_count; site++) {
        if (site->role == ROLE_HOOK && site->detail == HOOK_CATCH)
            return true;
    }
    return false;
}

const struct sealed_order *binary_order(struct binary *binary, enum module_class kind, bool hooks_only)
{
    struct sealed_order **order = &binary->orders[kind][hooks_only];
    if (*order != NULL || binary_image(binary) == NULL)
        return *order;
    struct module_order *plan =
        selection_order(binary->binaries->selection, binary->image, binary->name, kind, hooks_only);
    *order = g_new(struct sealed_order, 1);
    **order = (struct sealed_order){.plan = plan,
                                    .fd = plan->site_count > 0 ? seal(plan->order) : -1,
                                    .hot_sites = g_hash_table_new(NULL, NULL),
                                    .catches = hooks_catch(g_bytes_get_data(plan->order, NULL)),
                                    .memory_bytes = plan->page_bytes + (uint64_t)plan->site_count * STUB_BYTES};
    return *order;
}
