/* Planning the patches of an ELF file, and what is looked up in it later. */
#include "target.h"

#include "plan/inspect.h"

#include <string.h>

enum {
    INSPECTED_MAX = 32,
    STACK_BYTES = 256,
};

static void add_seeds(GPtrArray *seeds)
{
    static const char *const names[] = {"hazards", "fixed.stripped", "program", "program_fixed.stripped",
                                        "program_cet"};
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++) {
        g_autofree char *path = g_build_filename(TEST_BINARY_DIR, "fixtures", "plan", names[i], NULL);
        g_ptr_array_add(seeds, read_whole(path));
    }
}

static void inspect(struct inspector *inspector, uint32_t function, uint64_t address)
{
    static const uint8_t bytes[STACK_BYTES];
    const struct unwind_stack stack = {1 << 20, bytes, sizeof bytes};
    struct unwind_frame frame = {.pc = address, .sp = stack.address, .fp = stack.address + sizeof bytes / 2};
    const char *file;
    unsigned line;
    g_free(inspector_hint(inspector, function));
    g_assert_true(!inspector_line(inspector, address, &file, &line) || file);
    inspector_unwind(inspector, address, &stack, &frame);
}

/* Functions are in order and apart, and just those that are not refused have a site. */
static bool take(const GString *input)
{
    g_autoptr(GError) error = NULL;
    write_whole("library", input->str, input->len);
    struct image *image = image_open("library", NULL, &error);
    g_assert_true(!image != !error);
    if (!image)
        return false;
    struct inspector *inspector = inspector_new(image);
    uint32_t count;
    const struct image_function *functions = image_functions(image, &count);
    for (uint32_t i = 0; i < count; i++) {
        const struct image_function *function = &functions[i];
        const uint8_t *code;
        g_assert_true(i == 0 || (uint64_t)function[-1].start + function[-1].size <= function->start);
        g_assert_cmpuint(image_function_at(image, function->start), ==, i);
        g_assert_cmpuint(function->owner, <, count);
        g_assert_true(!image_function_site(image, i, &code) == (function->refusal != REFUSAL_NONE));
        for (unsigned alias = 0; alias < function->name_count; alias++)
            g_assert_cmpuint(strlen(image_function_name(image, i, alias)), <, input->len);
        if (i < INSPECTED_MAX)
            inspect(inspector, i, function->start + function->size / 2);
    }
    inspector_free(inspector);
    image_close(image);
    return true;
}

const struct fuzz_target target_plan = {"plan", add_seeds, take};
