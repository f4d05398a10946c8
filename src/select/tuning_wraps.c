#include "select/tuning_wraps.h"

#include "select/library_name.h"
#include "shm/tuning.h"
#include "tuning/routines.h"

#include <string.h>

static const char *const blas_libraries[] = {"lib*blas*", "liblapack*", "libblis*", "libmkl_rt", "libmkl_*lp64", NULL};
/* These stand in front of a BLAS, to move its calls to a GPU or to another backend. */
static const char *const fronts[] = {"libnvblas", "libblastrampoline", NULL};
static const char *const fftw_libraries[] = {"libfftw3", "libfftw3f", "libfftw3-*", "libfftw3f-*", NULL};
static const char *const late_kernels[] = {"libmkl_def", "libmkl_avx*", "libmkl_mc*", "libmkl_vml_*", NULL};

/*
 * LAPACK promises that these give the same eigenvalues in the same order with vectors and without, and the same
 * vectors whether all are asked for or some. That holds only while the BLAS under them rounds in the same way.
 */
static const char *const shielded[] = {"geev", "geevx", "gees",  "geesx", "hseqr", "hsein", "trevc", "trevc3",
                                       "ggev", "ggev3", "ggevx", "gges",  "gges3", "ggesx", "hgeqz", "tgevc"};

/* In these, all ranks of ScaLAPACK repeat products too. They also tell that a module is ScaLAPACK. */
static const char *const shielded_in_parallel[] = {"lahqr", "hseqr", "trord"};

/* These refine a solution until its residual is small, and a caller that computes it again must find the same. */
static const char *const refiners[] = {"dsgesv_", "dsposv_", "zcgesv_", "zcposv_"};

/* The basic planners end in these, and so do those for Fortran. Fortran's executors run the plan themselves. */
static const struct {
    const char *name;
    uint8_t action, kind, argument_count;
} fftw_functions[] = {
    {"plan_many_dft", TUNE_PLAN, TRANSFORM_COMPLEX, 13},
    {"plan_many_dft_r2c", TUNE_PLAN, TRANSFORM_FROM_REAL, 12},
    {"plan_many_dft_c2r", TUNE_PLAN, TRANSFORM_TO_REAL, 12},
    {"plan_many_r2r", TUNE_PLAN, TRANSFORM_REAL, 13},
    {"execute", TUNE_EXECUTE, TRANSFORM_AS_PLANNED, 1},
    {"execute_dft", TUNE_EXECUTE, TRANSFORM_COMPLEX, 3},
    {"execute_dft_r2c", TUNE_EXECUTE, TRANSFORM_FROM_REAL, 3},
    {"execute_dft_c2r", TUNE_EXECUTE, TRANSFORM_TO_REAL, 3},
    {"execute_r2r", TUNE_EXECUTE, TRANSFORM_REAL, 3},
    {"destroy_plan", TUNE_DESTROY, 0, 1},
};

static struct wrap_rule *add_rule(GHashTable *rules, char *name, enum tuning_action action, unsigned flags)
{
    struct wrap_rule *rule = g_new(struct wrap_rule, 1);
    *rule = (struct wrap_rule){.module = WRAP_TUNE, .action = (uint8_t)action, .flags = (uint8_t)flags};
    memset(rule->at, WRAP_ABSENT, sizeof rule->at);
    g_hash_table_insert(rules, name, rule);
    return rule;
}

static void add_routine(GHashTable *rules, unsigned number, const struct routine *routine)
{
    struct wrap_rule *rule =
        add_rule(rules, g_strdup(routine->name), TUNE_ROUTINE,
                 (routine->is_c ? TUNE_BY_VALUE : 0) | (routine->level == LEVEL_LAPACK ? TUNE_LAPACK : 0) |
                     (routine->level == 3 ? TUNE_LEVEL_3 | (routine->is_double ? TUNE_RESIDUAL : 0) : 0) |
                     (strstr(routine->name, "axpy") != NULL ? TUNE_AXPY : 0));
    rule->element_bytes = (uint16_t)number;
    rule->argument_count = routine->argument_count;
    uint8_t *sizes = rule->at + AT_SIZES, *options = rule->at + AT_OPTIONS, *leadings = rule->at + AT_LEADINGS;
    uint8_t *strides = rule->at + AT_STRIDES, *scalars = rule->at + AT_SCALARS, *arrays = rule->at + AT_ARRAYS;
    for (const struct operand *operand = routine->operands; operand < routine->operands + routine->operand_count;
         operand++) {
        if (operand->kind == OPERAND_SIZE)
            *sizes++ = operand->argument;
        else if (operand->kind == OPERAND_OPTION)
            *options++ = operand->argument;
        if (routine->level == LEVEL_LAPACK || operand->argument == NO_ARGUMENT)
            continue;
        if (operand->kind == OPERAND_LEADING)
            *leadings++ = operand->argument;
        else if (operand->kind == OPERAND_STRIDE)
            *strides++ = operand->argument;
        else if (operand->kind == OPERAND_SCALAR)
            *scalars++ = operand->argument;
        else if (operand->kind == OPERAND_ARRAY)
            *arrays++ = operand->argument;
        /* Where two arrays are written, there is no third. */
        if (operand->kind == OPERAND_ARRAY && operand->role != OPERAND_IS_READ) {
            arrays[-1] = rule->at[AT_ARRAYS];
            rule->at[AT_ARRAYS] = operand->argument;
            rule->variant = 1;
        }
    }
}

static void add_fftw(GHashTable *rules, bool is_single)
{
    for (size_t i = 0; i < G_N_ELEMENTS(fftw_functions); i++) {
        const char *name = fftw_functions[i].name;
        enum tuning_action action = fftw_functions[i].action;
        for (int underscores = 0; underscores <= (action == TUNE_EXECUTE ? 2 : 0); underscores++) {
            char *symbol = underscores == 0
                               ? g_strdup_printf("fftw%s_%s", is_single ? "f" : "", name)
                               : g_strdup_printf("%cfftw_%s%.*s", is_single ? 's' : 'd', name, underscores, "__");
            struct wrap_rule *rule =
                add_rule(rules, symbol, action, (underscores == 0 ? TUNE_BY_VALUE : 0) | (is_single ? TUNE_SINGLE : 0));
            rule->variant = fftw_functions[i].kind;
            rule->argument_count = fftw_functions[i].argument_count;
        }
    }
}

/* By symbol. */
static GHashTable *known_rules(void)
{
    static GHashTable *known;
    if (g_once_init_enter(&known)) {
        GHashTable *rules = g_hash_table_new(g_str_hash, g_str_equal);
        struct routine routine;
        for (unsigned number = 0; number < routine_limit(); number++) {
            if (routine_describe(number, &routine))
                add_routine(rules, number, &routine);
        }
        for (size_t i = 0; i < 4 * G_N_ELEMENTS(shielded); i++)
            add_rule(rules, g_strdup_printf("%c%s_", "sdcz"[i % 4], shielded[i / 4]), TUNE_SHIELD, TUNE_LAPACK)
                ->argument_count = TUNE_ARGUMENTS_MAX;
        for (size_t i = 0; i < 4 * G_N_ELEMENTS(shielded_in_parallel); i++)
            add_rule(rules, g_strdup_printf("p%c%s_", "sdcz"[i % 4], shielded_in_parallel[i / 4]), TUNE_SHIELD,
                     TUNE_SCALAPACK)
                ->argument_count = TUNE_ARGUMENTS_MAX;
        for (size_t i = 0; i < G_N_ELEMENTS(refiners); i++)
            add_rule(rules, g_strdup(refiners[i]), TUNE_REFINE, TUNE_LAPACK)->argument_count = WRAP_ARGUMENT_COUNT_MAX;
        add_fftw(rules, false);
        add_fftw(rules, true);
        g_once_init_leave(&known, rules);
    }
    return known;
}

static int compare_entries(const void *a, const void *b)
{
    uint32_t first = ((const struct wrap_rule *)a)->entry, second = ((const struct wrap_rule *)b)->entry;
    return (first > second) - (first < second);
}

void tuning_wraps_add(GArray *rules, const struct image *image, const char *library)
{
    g_autoptr(GArray) found = g_array_new(FALSE, FALSE, sizeof(struct wrap_rule));
    /* Elsewhere a name like ddot_ may be the program's own idea, unless BLAS's error handler is there too. */
    bool is_blas = library_name_matches_any(blas_libraries, library), sees_plans_end = false;
    uint32_t count;
    const struct image_function *functions = image_functions(image, &count);
    for (uint32_t i = 0; i < count; i++) {
        const struct wrap_rule *rule = NULL;
        for (unsigned alias = 0; alias < functions[i].name_count; alias++) {
            const char *symbol = image_function_name(image, i, alias);
            is_blas |= strcmp(symbol, "xerbla_") == 0 || strcmp(symbol, "pxerbla_") == 0;
            rule = rule ?: g_hash_table_lookup(known_rules(), symbol);
        }
        if (rule == NULL || functions[i].flags & FUNCTION_FRAGMENT || functions[i].refusal != REFUSAL_NONE)
            continue;
        sees_plans_end |= rule->action == TUNE_DESTROY;
        g_array_append_val(found, *rule);
        g_array_index(found, struct wrap_rule, found->len - 1).entry = functions[i].start;
    }
    is_blas &= !library_name_matches_any(fronts, library);
    bool is_fftw = sees_plans_end && library_name_matches_any(fftw_libraries, library);
    for (guint i = 0; i < found->len; i++) {
        enum tuning_action action = g_array_index(found, struct wrap_rule, i).action;
        if (action == TUNE_ROUTINE || action == TUNE_SHIELD || action == TUNE_REFINE ? is_blas : is_fftw)
            g_array_append_val(rules, g_array_index(found, struct wrap_rule, i));
    }
    g_array_sort(rules, compare_entries);
}

bool tuning_loads_late(const char *library)
{
    return library_name_matches_any(late_kernels, library);
}
