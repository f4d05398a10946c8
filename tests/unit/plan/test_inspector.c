/* Hints, source lines and unwinding. */
#include "fixture.h"

#include "plan/arch.h"
#include "plan/cfi.h"
#include "plan/inspect.h"

#include <elfutils/libdw.h>
#include <malloc.h>
#include <stdlib.h>
#include <unistd.h>

static void check_hint(const char *path, const char *name, const char *expected)
{
    g_autofree char *stripped_path = g_strconcat(path, ".stripped", NULL);
    struct image *named = fixture_open(path), *image = fixture_open(stripped_path);
    struct inspector *inspector = inspector_new(image);
    g_autofree char *hint = inspector_hint(inspector, image_function_at(image, fixture_function(named, name)->start));
    assert_non_null(hint);
    assert_string_equal(hint, expected);
    inspector_free(inspector);
    image_close(named);
    image_close(image);
}

static void hints_at_c_functions(void **state G_GNUC_UNUSED)
{
    check_hint(FIXTURE("program_O0"), "checked_divide", "\"checked_divide\" in program.c; calls lrand48");
    check_hint(FIXTURE("program_fixed"), "checked_divide", "\"checked_divide\" in program.c; calls lrand48");
    check_hint(FIXTURE("program_O0"), "classify", "near \"checked_divide\"");
}

static void hints_at_fortran_routines(void **state G_GNUC_UNUSED)
{
    fixture_require(FIXTURE("fortran"));
    check_hint(FIXTURE("fortran"), "__solver_MOD_h_psi", "\"h_psi\" in solver.f90");
}

static void hints_at_bare_loops(void **state G_GNUC_UNUSED)
{
    check_hint(FIXTURE("hazards"), "fills", "a loop that fills memory; near sums");
    check_hint(FIXTURE("hazards"), "sums", "a floating-point loop; near fills");
}

static void finds_source_lines(void **state)
{
    fixture_require(*state);
    struct image *image = fixture_open(*state);
    struct inspector *inspector = inspector_new(image);
    const char *file;
    unsigned line;

    assert_int_equal(inspector_line_cost(inspector) > 0, g_str_has_suffix(*state, "fixed"));
    assert_true(inspector_line(inspector, fixture_function(image, "classify")->start, &file, &line));
    assert_string_equal(file, TEST_SOURCE_DIR "/tests/unit/plan/fixtures/program.c");
    assert_in_range(line, 22, 24);
    assert_false(inspector_line(inspector, 0, &file, &line));
    assert_int_equal(inspector_line_cost(inspector), 0);

    inspector_forget_lines(inspector);
    assert_int_equal(inspector_line_cost(inspector) > 0, g_str_has_suffix(*state, "fixed"));
    assert_true(inspector_line(inspector, fixture_function(image, "classify")->start, &file, &line));
    assert_in_range(line, 22, 24);
    inspector_free(inspector);
    image_close(image);
}

static void stops_reading_an_overwritten_file(void **state)
{
    g_autofree char *path = folder_copy(*state, FIXTURE("program"), "program");
    struct image *image = fixture_open(path);
    struct inspector *inspector = inspector_new(image);
    uint32_t start = fixture_function(image, "classify")->start;
    const char *file;
    unsigned line;

    assert_int_equal(truncate(path, 0), 0);
    assert_null(inspector_hint(inspector, 0));
    assert_false(inspector_line(inspector, start, &file, &line));
    assert_false(inspector_unwind(inspector, start, &(struct unwind_stack){0}, &(struct unwind_frame){0}));
    inspector_free(inspector);
    image_close(image);
}

static void unwinds_each_kind_of_frame(void **state G_GNUC_UNUSED)
{
    enum {
        BASE = 0x7000,
        FP = BASE + 32,
        LINK = 0x200,
    };
    static const uint64_t words[] = {0x100, 0x101, 0x102, BASE + 80, 0x104, 0x105, 0x106, 0x107, 0x108, 0x109};
    static const struct {
        const char *name;
        unsigned offset;
        struct unwind_frame caller; /* all 0 if there is no answer */
    } cases[] = {
#include "frames.inc"
    };
    struct image *image = fixture_open(FIXTURE("hazards"));
    struct inspector *inspector = inspector_new(image);
    struct unwind_stack stack = {BASE, (const uint8_t *)words, sizeof(words)}, cut = {BASE, stack.bytes, 7};

    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        uint64_t address = fixture_function(image, cases[i].name)->start + cases[i].offset;
        struct unwind_frame frame = {1, BASE, FP, arch.has_link_register ? LINK | arch.signature_bits : 0};
        if (cases[i].caller.pc != LINK)
            assert_false(inspector_unwind(inspector, address, &cut, &frame));
        assert_int_equal(inspector_unwind(inspector, address, &stack, &frame), cases[i].caller.pc != 0);
        if (cases[i].caller.pc)
            assert_memory_equal(&frame, &cases[i].caller, sizeof(frame));
    }
    inspector_free(inspector);
    image_close(image);
}

static size_t allocated_bytes(void)
{
#if __GLIBC_PREREQ(2, 33)
    struct mallinfo2 heap = mallinfo2();
#else
    struct mallinfo heap = mallinfo();
#endif
    return (size_t)heap.uordblks + (size_t)heap.hblkhd;
}

static struct unwind_frame caller_at(struct inspector *inspector, uint64_t address)
{
    static uint64_t words[512];
    for (size_t i = 0; i < G_N_ELEMENTS(words); i++)
        words[i] = 0x7000 + 8 * i;
    struct unwind_frame frame = {1, 0x7000, 0x7100, 0};
    inspector_unwind(inspector, address, &(struct unwind_stack){0x7000, (const uint8_t *)words, sizeof words}, &frame);
    return frame;
}

/* In a long run, a stray sample falls into one library after another. */
static void unwinding_takes_memory_only_as_it_is_used(void **state G_GNUC_UNUSED)
{
    struct image *image = fixture_open(fixture_library("libc.so.6"));
    uint32_t count;
    const struct image_function *functions = image_functions(image, &count);
    size_t before_bytes = allocated_bytes();
    struct inspector *inspector = inspector_new(image);
    caller_at(inspector, functions[count / 2].start);
    assert_true(allocated_bytes() <= before_bytes + 4096);

    for (uint32_t i = 0; i < 2 * count; i++) {
        uint64_t address = functions[i % count].start + functions[i % count].size / 2;
        struct inspector *fresh = inspector_new(image);
        struct unwind_frame expected = caller_at(fresh, address), found = caller_at(inspector, address);
        assert_memory_equal(&found, &expected, sizeof found);
        inspector_free(fresh);
    }
    inspector_free(inspector);
    image_close(image);
}

static void reads_frames_as_libdw_does(void **state G_GNUC_UNUSED)
{
    struct elf_file *file = elf_file_open(fixture_library("libc.so.6"), NULL);
    g_autoptr(GArray) ranges = cfi_list(file);
    elf_version(EV_CURRENT);
    Elf *elf = elf_begin(file->fd, ELF_C_READ_MMAP, NULL);
    Dwarf_CFI *tables = dwarf_getcfi_elf(elf);
    unsigned compared = 0;

    for (unsigned i = 0; i < ranges->len; i++) {
        struct cfi_range range;
        struct cfi_cursor cursor;
        assert_true(cfi_search(file, g_array_index(ranges, struct cfi_range, i).start, &range));
        cfi_cursor_start(&cursor, file, &range);
        for (uint64_t address = range.start; address < range.end; address += 13) {
            struct cfi_place cfa = cfi_cursor_seek(&cursor, address).cfa;
            Dwarf_Frame *frame;
            Dwarf_Op *operations;
            size_t count;
            assert_int_equal(dwarf_cfi_addrframe(tables, address, &frame), 0);
            if (dwarf_frame_cfa(frame, &operations, &count) == 0 && count == 1 && operations->atom == DW_OP_bregx) {
                assert_int_equal(cfa.kind, PLACE_SUM);
                assert_int_equal(cfa.reg, operations->number);
                assert_int_equal(cfa.offset, operations->number2);
                compared++;
            }
            free(frame);
        }
    }
    assert_true(compared > 10000);
    dwarf_cfi_end(tables);
    elf_end(elf);
    elf_file_close(file);
}

#define TEST_WITH(test, fixture)                              \
    {                                                         \
#test " " fixture, test, NULL, NULL, FIXTURE(fixture) \
    }

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(hints_at_c_functions),
        cmocka_unit_test(hints_at_fortran_routines),
        cmocka_unit_test(hints_at_bare_loops),
        TEST_WITH(finds_source_lines, "program"),
        TEST_WITH(finds_source_lines, "program.linked"),
        TEST_WITH(finds_source_lines, "program_O0"),
        TEST_WITH(finds_source_lines, "program_fixed"),
        TEST_WITH(finds_source_lines, "program_clang"),
        cmocka_unit_test_setup_teardown(stops_reading_an_overwritten_file, folder_setup, folder_teardown),
        cmocka_unit_test(unwinds_each_kind_of_frame),
        cmocka_unit_test(unwinding_takes_memory_only_as_it_is_used),
        cmocka_unit_test(reads_frames_as_libdw_does),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
