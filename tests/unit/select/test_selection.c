#include "select/selection.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>
#include <dlfcn.h>
#include <gnu/libc-version.h>
#include <string.h>

#define FIXTURE(name) TEST_BINARY_DIR "/tests/unit/select/fixtures/lib" name ".so"
#define LIST(...) ((char *[]){__VA_ARGS__, NULL})

#define INDEX "_ZNK8geometry6VectorixEi"
#define TIMES "_ZNK8geometry6VectormlERKS0_"
#define SCALE_DOUBLE "_ZN8geometry6Vector5scaleEd"
#define SCALE_INT "_ZN8geometry6Vector5scaleEi"
#define DESCRIBE "_ZNK8geometry6Vector8describeB5cxx11Ev"

static struct groups *groups;
static struct image *application, *kernels, *stripped_kernels, *libc;

/* The outcome of the last call of choose(). */
static struct {
    const struct image *image;
    struct selection *selection;
    struct module_order *order;
} chosen;

static int open_all(void **state)
{
    (void)state;
    Dl_info info;
    if (!dladdr(gnu_get_libc_version(), &info))
        return -1;
    groups = groups_load(TEST_SOURCE_DIR "/data/groups", NULL);
    application = image_open(FIXTURE("application"), NULL, NULL);
    kernels = image_open(FIXTURE("kernels"), NULL, NULL);
    stripped_kernels = image_open(FIXTURE("kernels_stripped"), NULL, NULL);
    libc = image_open(info.dli_fname, NULL, NULL);
    return groups && application && kernels && stripped_kernels && libc ? 0 : -1;
}

static void forget_choice(void)
{
    g_clear_pointer(&chosen.order, module_order_free);
    g_clear_pointer(&chosen.selection, selection_free);
}

static int close_all(void **state)
{
    (void)state;
    forget_choice();
    image_close(application);
    image_close(kernels);
    image_close(stripped_kernels);
    image_close(libc);
    groups_free(groups);
    return 0;
}

static void choose_in(const struct image *image, const char *library, struct selection_patterns patterns,
                      bool hooks_only)
{
    forget_choice();
    chosen.image = image;
    chosen.selection = selection_new(&patterns, groups, NULL);
    assert_non_null(chosen.selection);
    chosen.order = selection_order(chosen.selection, image, library, selection_module_class(library), hooks_only);
}

/* PATTERN is that of --functions, or NULL for the defaults. */
static void choose(const struct image *image, const char *library, const char *pattern)
{
    choose_in(image, library, (struct selection_patterns){.functions = LIST((char *)pattern)}, false);
}

static const struct order *chosen_order(void)
{
    return g_bytes_get_data(chosen.order->order, NULL);
}

static uint32_t function_named(const struct image *image, const char *symbol)
{
    uint32_t count;
    const struct image_function *functions = image_functions(image, &count);
    for (uint32_t i = 0; i < count; i++) {
        for (unsigned alias = 0; alias < functions[i].name_count; alias++) {
            if (strcmp(image_function_name(image, i, alias), symbol) == 0)
                return i;
        }
    }
    fail_msg("the image has no %s", symbol);
    return IMAGE_NO_FUNCTION;
}

static const struct order_site *site_of(const char *symbol)
{
    uint32_t function = function_named(chosen.image, symbol);
    for (uint32_t i = 0; i < chosen.order->site_count; i++) {
        if (chosen.order->functions[i] == function)
            return &order_sites(chosen_order())[i];
    }
    return NULL;
}

static unsigned probe_count(void)
{
    unsigned count = 0;
    for (uint32_t i = 0; i < chosen.order->site_count; i++)
        count += order_sites(chosen_order())[i].role != ROLE_HOOK;
    return count;
}

static void assert_hooked(const char *symbol, enum site_hook hook)
{
    const struct order_site *site = site_of(symbol);
    assert_true(site && site->role == ROLE_HOOK && site->detail == hook);
}

static void patterns_select_what_they_name(void **state)
{
    (void)state;
    static const struct {
        const char *pattern, *symbols[3];
    } rows[] = {
        {"relax", {"relax"}},
        {" relax ", {"relax"}},
        {"rela", {NULL}},
        {"[dz]gem?_", {"dgemm_", "zgemm_"}},
        {"[[:lower:]]getrf_", {"dgetrf_"}},
        {"smooth", {"smooth.constprop.0"}},
        {"PMPI_Send", {"MPI_Send"}},
        {"solver::step", {"__solver_MOD_step"}},
        {SCALE_INT, {SCALE_INT}},
        {"geometry::Vector::scale", {SCALE_DOUBLE, SCALE_INT}},
        {"*::scale(double)", {SCALE_DOUBLE}},
        {"geometry::Vector::operator[]", {INDEX}},
        {"*::operator[](int) const", {INDEX}},
        {"geometry::Vector::operator*", {INDEX, TIMES}},
        {"geometry::Vector::operator\\*", {TIMES}},
        {"geometry::Vector::describe", {DESCRIBE}},
        {"*describe[abi:cxx11]*", {DESCRIBE}},
        {"libapp:relax", {"relax"}},
        {"/opt/lib/libapp.so.2:geometry::*(double)", {SCALE_DOUBLE}},
        {"libother:relax", {NULL}},
        {"@BLAS", {"dgemm_", "zgemm_"}},
        {"libapp:@lapack", {"dgetrf_"}},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(rows); i++) {
        choose(application, "libapp.so.2", rows[i].pattern);
        unsigned count = 0;
        for (; rows[i].symbols[count]; count++) {
            if (!site_of(rows[i].symbols[count]))
                fail_msg("%s misses %s", rows[i].pattern, rows[i].symbols[count]);
        }
        if (probe_count() != count)
            fail_msg("%s selects %u functions", rows[i].pattern, probe_count());
    }
}

static void unnamed_functions_match_by_address(void **state)
{
    (void)state;
    uint32_t count;
    uint32_t start = image_functions(kernels, &count)[function_named(kernels, "helper_ZEN_8")].start;
    static const char *const modules[] = {"libk.so.0", "libk", "libk:*"};
    for (size_t i = 0; i < G_N_ELEMENTS(modules); i++) {
        g_autofree char *pattern = g_strdup_printf("%s+0x%x", modules[i], start);
        choose(stripped_kernels, "libk.so.0", pattern);
        assert_int_equal(probe_count(), 1);
        assert_int_equal(chosen.order->functions[0], image_function_at(stripped_kernels, start));
    }
    choose(stripped_kernels, "libk.so.0", "libk*");
    assert_int_equal(probe_count(), 0);
}

static void a_bad_pattern_says_what_to_write(void **state)
{
    (void)state;
    static const struct {
        char *pattern, *advice;
    } rows[] = {{"@blass", "@blas, @cblas"}, {"", "LIBRARY:GLOB"}, {"libm:", "libm:*"}, {":sin", "LIBRARY:GLOB"}};
    for (size_t i = 0; i < G_N_ELEMENTS(rows); i++) {
        g_autoptr(GError) error = NULL;
        assert_null(selection_new(&(struct selection_patterns){.exclude = LIST(rows[i].pattern)}, groups, &error));
        assert_non_null(strstr(error->message, rows[i].advice));
    }
}

static void each_function_gets_its_role(void **state)
{
    (void)state;
    choose(application, "app", NULL);
    assert_int_equal(site_of("relax")->role, ROLE_PROBE);
    assert_int_equal(site_of("who_called")->role, ROLE_COUNT_ONLY);
    assert_hooked("__cxa_begin_catch", HOOK_CATCH);
    assert_non_null(site_of("count_ATOM"));
    assert_null(site_of("__sonde_MOD_sonde_region_begin"));
    assert_null(site_of("too_short"));
}

static void an_order_carries_the_plan_and_the_shapes(void **state)
{
    (void)state;
    choose(application, "app", NULL);
    const struct order *order = chosen_order();
    assert_int_equal(order->site_count, chosen.order->site_count);
    assert_int_equal(g_bytes_get_size(chosen.order->order), order_code(order) + order->code_size - (uint8_t *)order);
    assert_memory_equal(order->build_id, image_facts(application)->identity.build_id, sizeof order->build_id);
    for (uint32_t i = 0; i < order->site_count; i++) {
        const uint8_t *code;
        const struct order_site *planned = image_function_site(application, chosen.order->functions[i], &code);
        const struct order_site *site = &order_sites(order)[i];
        assert_int_equal(site->entry, planned->entry);
        assert_memory_equal(order_code(order) + site->code_offset, code, planned->code_size);
        assert_true(i == 0 || site[-1].entry < site->entry);
    }

    assert_int_equal(order->shape_count, 2);
    assert_int_equal(site_of("relax")->detail, 0);
    assert_int_equal(site_of("zgemm_")->detail, site_of("dgemm_")->detail);
    assert_memory_equal(&order_shapes(order)[site_of("dgetrf_")->detail - 1], groups_shape_rule(groups, "dgetrf_"),
                        sizeof(struct shape_rule));
}

static void pages_are_counted_once(void **state)
{
    (void)state;
    choose(kernels, "libk.so", "*");
    assert_true(probe_count() > 20);
    assert_in_range(chosen.order->page_bytes, 4096, 2 * 4096);
    choose(kernels, "libk.so", "absent");
    assert_int_equal(chosen.order->page_bytes, 0);
}

static void exclusion_wins_but_spares_hooks(void **state)
{
    (void)state;
    struct selection_patterns patterns = {
        .functions = LIST("@blas"), .also = LIST("relax"), .exclude = LIST("z*", "__cxa_*")};
    choose_in(application, "app", patterns, false);
    assert_int_equal(probe_count(), 2);
    assert_non_null(site_of("dgemm_"));
    assert_non_null(site_of("relax"));
    assert_hooked("__cxa_begin_catch", HOOK_CATCH);
}

static void patterns_without_effect_are_reported(void **state)
{
    (void)state;
    struct selection_patterns patterns = {.functions = LIST("rel*", "relax", "typo", "too_short"),
                                          .exclude = LIST("dgemm_", "@fftw")};
    choose_in(application, "app", patterns, false);
    g_auto(GStrv) unmatched = selection_unmatched(chosen.selection);
    g_autofree char *joined = g_strjoinv(" ", unmatched);
    assert_string_equal(joined, "typo too_short @fftw");
    assert_int_equal(chosen.order->refused_count, 1);
}

static void the_c_library_is_probed_only_on_request(void **state)
{
    (void)state;
    static const struct {
        const char *pattern;
        bool has_malloc;
    } rows[] = {{NULL, false},  {"*", false},     {"*:*", false},    {"mall*", false},
                {"@io", false}, {"malloc", true}, {"@memory", true}, {"libc:mall*", true}};
    for (size_t i = 0; i < G_N_ELEMENTS(rows); i++) {
        choose(libc, "libc.so.6", rows[i].pattern);
        assert_int_equal(site_of("malloc") != NULL, rows[i].has_malloc);
        assert_hooked("_exit", HOOK_EXIT);
        assert_hooked("execve", HOOK_EXEC);
        assert_hooked("backtrace", HOOK_BACKTRACE);
    }

    choose_in(libc, "libc.so.6", (struct selection_patterns){.also = LIST("@io")}, false);
    assert_non_null(site_of("fopen"));
    assert_null(site_of("qsort"));
}

static void context_switches_get_no_probe_even_on_request(void **state)
{
    (void)state;
    static const char *const symbols[] = {"setjmp",      "__sigsetjmp", "longjmp",        "__longjmp_chk",
                                          "vfork",       "clone",       "getcontext",     "setcontext",
                                          "swapcontext", "makecontext", "dl_iterate_phdr"};
    choose(libc, "libc.so.6", "libc:*");
    assert_non_null(site_of("qsort"));
    for (size_t i = 0; i < G_N_ELEMENTS(symbols); i++) {
        if (site_of(symbols[i]) && site_of(symbols[i])->role != ROLE_HOOK)
            fail_msg("%s has a probe", symbols[i]);
    }
}

static void a_launcher_gets_only_the_c_librarys_hooks(void **state)
{
    (void)state;
    struct selection_patterns patterns = {.also = LIST("@alloc")};
    choose_in(libc, "libc.so.6", patterns, true);
    /* _exit, execve, backtrace, vfork, 2 of longjmp, and 4 that once were in libdl */
    assert_int_equal(chosen.order->site_count, __GLIBC_PREREQ(2, 34) ? 10 : 6);
    assert_int_equal(probe_count(), 0);
    choose_in(application, "bash", patterns, true);
    assert_int_equal(chosen.order->site_count, 0);
}

static void the_class_of_a_module_limits_its_probes(void **state)
{
    (void)state;
    static const struct {
        const char *library, *pattern, *probed;
    } rows[] = {
        {"libmpi.so.40", NULL, "MPI_Send"},
        {"libmpi.so.40", "libmpi:*", "MPI_Send"},
        {"libopen-pal.so.40", NULL, NULL},
        {"libopen-pal.so.40", "relax", NULL},
        {"libopen-pal.so.40", "libopen-pal:relax", "relax"},
        {"libgcc_s.so.1", "libgcc_s:*", NULL},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(rows); i++) {
        const char *library = rows[i].library;
        bool is_probed = rows[i].probed != NULL;
        choose(application, library, rows[i].pattern);
        assert_int_equal(selection_touches(chosen.selection, library, selection_module_class(library)), is_probed);
        assert_int_equal(chosen.order->site_count, is_probed);
        assert_true(!is_probed || site_of(rows[i].probed));
    }
}

static void kernels_for_other_cpus_are_left_out(void **state)
{
    (void)state;
    g_setenv("OPENBLAS_CORETYPE", "Opteron", true);
    choose(kernels, "libk.so", NULL);
    assert_non_null(site_of("dgemm_"));
    assert_non_null(site_of("dgemm_kernel_OPTERON"));
    assert_non_null(site_of("helper_OPTERON_8"));
    assert_null(site_of("dgemm_kernel_OPTERON_SSE3"));
    assert_null(site_of("helper_ZEN_8"));
    choose_in(kernels, "libk.so", (struct selection_patterns){.also = LIST("*_k_ZEN")}, false);
    assert_non_null(site_of("daxpy_k_ZEN"));

    g_unsetenv("OPENBLAS_CORETYPE");
    choose(stripped_kernels, "libk.so", NULL);
    assert_null(site_of("dgemm_kernel_OPTERON"));
    assert_true(site_of("daxpy_k_SKYLAKEX") || site_of("daxpy_k_ZEN") || site_of("daxpy_k_HASWELL") ||
                site_of("daxpy_k_BULLDOZER") || site_of("daxpy_k_SANDYBRIDGE") || site_of("daxpy_k_PRESCOTT"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(patterns_select_what_they_name),
        cmocka_unit_test(unnamed_functions_match_by_address),
        cmocka_unit_test(a_bad_pattern_says_what_to_write),
        cmocka_unit_test(each_function_gets_its_role),
        cmocka_unit_test(an_order_carries_the_plan_and_the_shapes),
        cmocka_unit_test(pages_are_counted_once),
        cmocka_unit_test(exclusion_wins_but_spares_hooks),
        cmocka_unit_test(patterns_without_effect_are_reported),
        cmocka_unit_test(the_c_library_is_probed_only_on_request),
        cmocka_unit_test(context_switches_get_no_probe_even_on_request),
        cmocka_unit_test(a_launcher_gets_only_the_c_librarys_hooks),
        cmocka_unit_test(the_class_of_a_module_limits_its_probes),
        cmocka_unit_test(kernels_for_other_cpus_are_left_out),
    };
    return cmocka_run_group_tests(tests, open_all, close_all);
}
