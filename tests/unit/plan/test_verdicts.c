/* Which entries are patched, refused and flagged, with symbols and without. */
#include "fixture.h"

#include <string.h>

enum {
    LEAF = FUNCTION_LEAF,
    RETURN = FUNCTION_USES_RETURN_ADDRESS
};

struct verdict {
    const char *name;
    enum image_refusal refusal;
    unsigned flags_set, flags_clear;
};

#define REFUSED(name, refusal)        \
    {                                 \
        name, REFUSAL_##refusal, 0, 0 \
    }
#define PATCHED(name, flags_set, flags_clear)      \
    {                                              \
        name, REFUSAL_NONE, flags_set, flags_clear \
    }

#include "verdicts.inc"

static const struct verdict program[] = {
    REFUSED("_start", NOT_AN_ENTRY),         PATCHED("main", 0, LEAF | RETURN),
    PATCHED("checked_divide", LEAF, RETURN), PATCHED("classify", LEAF, RETURN),
    PATCHED("sum_on_stack", LEAF, RETURN),   PATCHED("through_pointer", LEAF, RETURN),
    PATCHED("caller_address", RETURN, 0),
};

static void check_verdicts(const char *path, const struct verdict *verdicts, size_t count)
{
    g_autofree char *stripped_path = g_strconcat(path, ".stripped", NULL);
    struct image *images[] = {fixture_open(path), fixture_open(stripped_path)};
    unsigned wrong = 0;

    for (const struct verdict *verdict = verdicts; verdict < verdicts + count; verdict++) {
        for (size_t i = 0; i < G_N_ELEMENTS(images); i++) {
            const struct image_function *function = fixture_twin(images[0], images[i], verdict->name);
            if (function->refusal == verdict->refusal && !(~function->flags & verdict->flags_set) &&
                !(function->flags & verdict->flags_clear))
                continue;
            print_error("%s in %s: refusal %u, flags %#x\n", verdict->name, i ? stripped_path : path, function->refusal,
                        function->flags);
            wrong++;
        }
    }
    image_close(images[0]);
    image_close(images[1]);
    assert_int_equal(wrong, 0);
}

static void judges_each_hazard(void **state G_GNUC_UNUSED)
{
    check_verdicts(FIXTURE("hazards"), hazards, G_N_ELEMENTS(hazards));
}

static void finds_pointers_without_relocations(void **state G_GNUC_UNUSED)
{
    check_verdicts(FIXTURE("fixed"), fixed, G_N_ELEMENTS(fixed));
}

static void patches_compiled_code(void **state)
{
    fixture_require(*state);
    check_verdicts(*state, program, G_N_ELEMENTS(program));
}

static void finds_fragments_and_their_owners(void **state)
{
    struct image *named = fixture_open(FIXTURE("hazards")), *image = fixture_open(*state);
    for (size_t i = 0; i < G_N_ELEMENTS(owners); i++) {
        g_autofree char *name = g_strconcat(owners[i], ".cold", NULL);
        const struct image_function *fragment = fixture_twin(named, image, name);
        assert_true(fragment->flags & FUNCTION_FRAGMENT);
        assert_int_equal(fragment->refusal, REFUSAL_NOT_AN_ENTRY);
        assert_int_equal(fragment->owner, fixture_find(image, owners[i]));
    }
    image_close(named);
    image_close(image);
}

static void refuses_whole_modules(void **state G_GNUC_UNUSED)
{
    static const char *const cases[][2] = {
        {FIXTURE("textrel"), "text relocations"}, {FIXTURE("go"), "Go"}, {FIXTURE("ocaml.stripped"), "OCaml"}};
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        struct image *image = fixture_open(cases[i][0]);
        const uint8_t *code;
        assert_non_null(image_facts(image)->refusal);
        assert_non_null(strstr(image_facts(image)->refusal, cases[i][1]));
        assert_int_equal(fixture_function(image, "harmless")->refusal, REFUSAL_MODULE);
        assert_null(image_function_site(image, fixture_find(image, "harmless"), &code));
        image_close(image);
    }
}

static void has_sites_for_the_hooks(void **state G_GNUC_UNUSED)
{
    static const char *const names[] = {"_exit", "execve", "backtrace", "malloc", "free",  "calloc", "realloc",
                                        "read",  "write",  "open",      "close",  "fopen", "fread",  "fwrite"};
    struct image *libc = fixture_open(fixture_library("libc.so.6"));
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++)
        assert_int_equal(fixture_function(libc, names[i])->refusal, REFUSAL_NONE);
    assert_true(fixture_function(libc, "vfork")->flags & RETURN);
    assert_true(fixture_function(libc, "_setjmp")->flags & RETURN);
    image_close(libc);

    struct image *cxx = fixture_open(fixture_library("libstdc++.so.6"));
    assert_int_equal(fixture_function(cxx, "__cxa_begin_catch")->refusal, REFUSAL_NONE);
    image_close(cxx);
}

#define TEST_WITH(test, fixture)                              \
    {                                                         \
#test " " fixture, test, NULL, NULL, FIXTURE(fixture) \
    }

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(judges_each_hazard),
        cmocka_unit_test(finds_pointers_without_relocations),
        TEST_WITH(patches_compiled_code, "program"),
        TEST_WITH(patches_compiled_code, "program_O0"),
        TEST_WITH(patches_compiled_code, "program_fixed"),
        TEST_WITH(patches_compiled_code, "program_cet"),
        TEST_WITH(patches_compiled_code, "program_clang"),
        TEST_WITH(finds_fragments_and_their_owners, "hazards"),
        TEST_WITH(finds_fragments_and_their_owners, "hazards.stripped"),
        cmocka_unit_test(refuses_whole_modules),
        cmocka_unit_test(has_sites_for_the_hooks),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
