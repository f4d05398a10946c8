#include "plan/flat.h"

#include "plan/checksum.h"
#include "plan/debug_file.h"

#include <string.h>

enum part {
    HEADER,
    SITES,
    FUNCTIONS,
    NAMES,
    CODE,
    STRINGS,
    PART_COUNT
};

struct flat_key flat_key_of(const struct elf_file *file)
{
    struct flat_key key = {
        .planner_version = PLANNER_VERSION,
        .machine = file->header->e_machine,
        .size = file->size,
        .modified_s = file->status.st_mtim.tv_sec,
        .modified_ns = file->status.st_mtim.tv_nsec,
        .debug_stamp = debug_file_stamp(file),
    };
    if (file->build_id_size) {
        memcpy(key.build_id, file->build_id, MIN(file->build_id_size, sizeof(key.build_id)));
    } else {
        key.device = file->status.st_dev;
        key.inode = file->status.st_ino;
        key.changed_s = file->status.st_ctim.tv_sec;
        key.changed_ns = file->status.st_ctim.tv_nsec;
    }
    return key;
}

/* Each part's offset, and after them the size of the whole. */
static void lay_out(const struct flat_header *header, size_t offsets[PART_COUNT + 1])
{
    const size_t sizes[PART_COUNT] = {
        [HEADER] = sizeof(*header),
        [SITES] = header->site_count * sizeof(struct order_site),
        [FUNCTIONS] = header->function_count * sizeof(struct image_function),
        [NAMES] = header->name_count * sizeof(uint32_t),
        [CODE] = header->code_size,
        [STRINGS] = header->string_size,
    };
    offsets[0] = 0;
    for (int part = 0; part < PART_COUNT; part++)
        offsets[part + 1] = offsets[part] + sizes[part];
}

static uint64_t checksum_of(const uint8_t *bytes, size_t size)
{
    return checksum_fast(bytes + sizeof(uint64_t), size - sizeof(uint64_t));
}

GBytes *flat_pack(const struct flat *parts)
{
    const void *sources[PART_COUNT] = {parts->header, parts->sites, parts->functions,
                                       parts->names,  parts->code,  parts->strings};
    size_t offsets[PART_COUNT + 1];
    lay_out(parts->header, offsets);

    uint8_t *bytes = g_malloc(offsets[PART_COUNT]);
    for (int part = 0; part < PART_COUNT; part++)
        if (offsets[part + 1] > offsets[part])
            memcpy(bytes + offsets[part], sources[part], offsets[part + 1] - offsets[part]);
    ((struct flat_header *)bytes)->checksum = checksum_of(bytes, offsets[PART_COUNT]);
    return g_bytes_new_take(bytes, offsets[PART_COUNT]);
}

static bool is_site_sound(const struct flat *parts, const struct image_function *function)
{
    if (function->refusal != REFUSAL_NONE)
        return function->site == FLAT_NO_SITE && function->refusal <= REFUSAL_RUNTIME;
    if (function->site >= parts->header->site_count)
        return false;
    const struct order_site *site = &parts->sites[function->site];
    unsigned fixups_end = site->fixups ? 64 - __builtin_clzll(site->fixups) + 3 : 0;
    return site->entry == function->start && site->code_size <= ORDER_CODE_MAX && fixups_end <= site->code_size &&
           (site->patch_offset == 0 || site->patch_offset + (uint32_t)ORDER_PATCH_BYTES <= function->size) &&
           (uint64_t)site->code_offset + site->code_size <= parts->header->code_size;
}

static bool is_sound(const struct flat *parts)
{
    const struct flat_header *header = parts->header;
    if (MAX(header->soname, MAX(header->build_id, header->refusal)) >= header->string_size ||
        parts->strings[header->string_size - 1] != '\0' || header->needed_count > header->name_count ||
        MAX(header->unwinder, header->hidden_unwinder) >= UNWINDER_COUNT ||
        header->identity.segment_count > ORDER_SEGMENTS_MAX || header->identity.build_id_size > ORDER_BUILD_ID_MAX)
        return false;
    for (uint32_t i = 0; i < header->name_count; i++)
        if (parts->names[i] >= header->string_size)
            return false;

    uint64_t end = 0;
    for (uint32_t i = 0; i < header->function_count; i++) {
        const struct image_function *function = &parts->functions[i];
        if (function->start < end || function->owner >= header->function_count ||
            (uint64_t)function->names + function->name_count > header->name_count || !is_site_sound(parts, function))
            return false;
        end = (uint64_t)function->start + function->size;
    }
    return true;
}

bool flat_unpack(GBytes *bytes, const struct flat_key *key, struct flat *parts)
{
    size_t size, offsets[PART_COUNT + 1];
    const uint8_t *data = g_bytes_get_data(bytes, &size);
    const struct flat_header *header = (const struct flat_header *)data;
    if (size < sizeof(*header) || memcmp(&header->key, key, sizeof(*key)) != 0)
        return false;
    lay_out(header, offsets);
    if (offsets[PART_COUNT] != size || header->checksum != checksum_of(data, size))
        return false;

    *parts = (struct flat){
        .header = header,
        .sites = (const struct order_site *)(data + offsets[SITES]),
        .functions = (const struct image_function *)(data + offsets[FUNCTIONS]),
        .names = (const uint32_t *)(data + offsets[NAMES]),
        .code = data + offsets[CODE],
        .strings = (const char *)data + offsets[STRINGS],
    };
    return is_sound(parts);
}
