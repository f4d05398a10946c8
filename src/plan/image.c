#include "plan/cache.h"
#include "plan/image_private.h"
#include "plan/planner.h"

struct image {
    struct elf_file *file;
    GBytes *bytes;
    struct flat flat;
    struct image_facts facts;
    bool was_cached;
};

static void fill_facts(struct image *image)
{
    const struct flat_header *header = image->flat.header;
    const char *strings = image->flat.strings;
    const char **needed = g_new0(const char *, header->needed_count + 1);
    for (uint32_t i = 0; i < header->needed_count; i++)
        needed[i] = strings + image->flat.names[i];

    image->facts = (struct image_facts){
        .soname = strings + header->soname,
        .needed = needed,
        .build_id = strings + header->build_id,
        .refusal = header->refusal ? strings + header->refusal : NULL,
        .is_stripped = header->is_stripped,
        .unwinder = header->unwinder,
        .hidden_unwinder = header->hidden_unwinder,
        .identity = header->identity,
    };
}

static bool load_or_plan(struct image *image, const char *cache_dir, bool is_outline, GError **error)
{
    struct flat_key key = flat_key_of(image->file);
    key.is_outline = is_outline;
    image->bytes = cache_dir ? cache_load(cache_dir, &key) : NULL;
    image->was_cached = image->bytes && flat_unpack(image->bytes, &key, &image->flat);
    if (image->was_cached)
        return true;

    g_bytes_unref(image->bytes);
    image->bytes = planner_run(image->file, &key, error);
    if (!image->bytes)
        return false;
    if (!flat_unpack(image->bytes, &key, &image->flat) || !elf_file_is_intact(image->file)) {
        g_set_error(error, G_FILE_ERROR, G_FILE_ERROR_INVAL, "%s is damaged or being written", image->file->path);
        return false;
    }
    if (cache_dir)
        cache_store(cache_dir, &key, image->bytes);
    return true;
}

static struct image *open_file(struct elf_file *file, const char *cache_dir, bool is_outline, GError **error)
{
    if (!file)
        return NULL;
    struct image *image = g_new0(struct image, 1);
    image->file = file;
    if (!load_or_plan(image, cache_dir, is_outline, error)) {
        image_close(image);
        return NULL;
    }
    fill_facts(image);
    return image;
}

struct image *image_open(const char *path, const char *cache_dir, GError **error)
{
    return open_file(elf_file_open(path, error), cache_dir, false, error);
}

struct image *image_open_outline(const char *path, const char *cache_dir, GError **error)
{
    return open_file(elf_file_open(path, error), cache_dir, true, error);
}

struct image *image_open_vdso(GError **error)
{
    return open_file(elf_file_open_vdso(error), NULL, false, error);
}

void image_close(struct image *image)
{
    if (!image)
        return;
    g_free((void *)image->facts.needed);
    g_bytes_unref(image->bytes);
    elf_file_close(image->file);
    g_free(image);
}

const struct elf_file *image_file(const struct image *image)
{
    return image->file;
}

const struct image_facts *image_facts(const struct image *image)
{
    return &image->facts;
}

bool image_was_cached(const struct image *image)
{
    return image->was_cached;
}

const struct image_function *image_functions(const struct image *image, uint32_t *count)
{
    *count = image->flat.header->function_count;
    return image->flat.functions;
}

uint32_t image_function_at(const struct image *image, uint64_t address)
{
    for (uint32_t low = 0, high = image->flat.header->function_count; low < high;) {
        uint32_t middle = low + (high - low) / 2;
        const struct image_function *function = &image->flat.functions[middle];
        if (address < function->start)
            high = middle;
        else if (address - function->start >= function->size)
            low = middle + 1;
        else
            return middle;
    }
    return IMAGE_NO_FUNCTION;
}

const char *image_function_name(const struct image *image, uint32_t function, unsigned alias)
{
    const struct image_function *entry = &image->flat.functions[function];
    return alias < entry->name_count ? image->flat.strings + image->flat.names[entry->names + alias] : NULL;
}

const struct order_site *image_function_site(const struct image *image, uint32_t function, const uint8_t **code)
{
    uint32_t index = image->flat.functions[function].site;
    if (index == FLAT_NO_SITE)
        return NULL;
    const struct order_site *site = &image->flat.sites[index];
    if (code)
        *code = image->flat.code + site->code_offset;
    return site;
}
