/* Hands BLAS, LAPACK and FFTW calls to the tuner, a library of its own that is loaded at the first of them. */
#include "agent/core/modules.h"
#include "agent/core/wrappers.h"
#include "shm/tuning.h"

#include <dlfcn.h>
#include <errno.h>
#include <stddef.h>
#include <time.h>

enum {
    WAITS_MAX = 2000, /* of a millisecond, for another thread to load the tuner */
};

_Static_assert(sizeof(struct tuning_block) <= TUNING_BLOCK_BYTES, "the process's block has no room for the tuner's");
_Static_assert(offsetof(struct wrapped, rule) + offsetof(struct tuned_function, code) == sizeof(struct wrapped),
               "a struct wrapped must end in a struct tuned_function");

static tuner_entry *tuner;
static bool has_loader, is_settled;
static __thread bool is_loader;
static __thread void *lane;
static const struct tuned_function *axpys[MODULES_MAX];

static uint64_t call_code(const void *code, const uint64_t *words, uint32_t argument_count)
{
    if (argument_count <= WRAP_ARGUMENT_COUNT_MAX)
        return arch_call_with(code, words, argument_count);
    uint64_t arguments[TUNE_ARGUMENTS_MAX];
    for (unsigned i = 0; i < argument_count; i++)
        arguments[i] = words[arch_argument_word(i)];
    arch_call_with_many(code, arguments, argument_count);
    return 0; /* only subroutines have so many */
}

static uintptr_t entry_of(const struct tuned_function *function)
{
    return modules_bias(function->module) + function->rule.entry;
}

static struct tuned_module module_at(uintptr_t address)
{
    uintptr_t bias;
    const struct order *order = modules_order_at(address, &bias);
    if (order == NULL)
        return (struct tuned_module){0};
    struct tuned_module module = {bias + order->segments[0].start, bias + order->segments[order->segment_count - 1].end,
                                  0};
    for (uint32_t i = 0; i < order->wrap_count; i++)
        module.flags |= order_wraps(order)[i].module == WRAP_TUNE ? order_wraps(order)[i].flags : 0;
    return module;
}

/* A module's number may be used again, but the tuner asks only about one that it has kept from being unloaded. */
static const struct tuned_function *axpy_beside(const struct tuned_function *function)
{
    return module_at(entry_of(function)).flags & TUNE_AXPY ? axpys[function->module] : NULL;
}

static void load_tuner(void)
{
    static struct tuner_services services = {NULL, call_code, entry_of, axpy_beside, module_at};
    services.block = (struct tuning_block *)agent.process->tuning;
    int error = errno;
    void *library = services.block->mode != TUNING_OFF ? dlopen(services.block->tuner, RTLD_NOW) : NULL;
    __typeof__(sonde_tuner_start) *start = library != NULL ? dlsym(library, "sonde_tuner_start") : NULL;
    if (start != NULL)
        SHARED_STORE(tuner, start(&services));
    else if (services.block->mode != TUNING_OFF)
        services.block->has_failed = dlerror() != NULL;
    errno = error;
}

/* Other threads wait, so that frozen decisions hold for their first calls too. */
static __attribute__((noinline)) void settle(void)
{
    if (is_loader)
        return;
    if (__atomic_test_and_set(&has_loader, __ATOMIC_ACQUIRE)) {
        for (unsigned waits = 0; waits < WAITS_MAX && !SHARED_LOAD(is_settled); waits++)
            SYSTEM(SYS_nanosleep, &(struct timespec){.tv_nsec = 1000000}, NULL);
    } else {
        static struct arch_save_area area;
        is_loader = true;
        arch_call_preserving(load_tuner, &area);
    }
    SHARED_STORE(is_settled, true);
}

static __attribute__((noinline)) uint64_t before_tuner(uint64_t *words, const struct wrapped *wrapped)
{
    if (!SHARED_LOAD(is_settled))
        settle();
    tuner_entry *entry = SHARED_LOAD(tuner);
    return entry != NULL ? entry(words, (const void *)&wrapped->rule, &lane, wrapped_return_address(words))
                         : call_code(wrapped + 1, words, wrapped->rule.argument_count);
}

static uint64_t to_tuner(uint64_t *words, const struct wrapped *wrapped)
{
    tuner_entry *entry = SHARED_LOAD(tuner);
    if (UNLIKELY(entry == NULL))
        return before_tuner(words, wrapped);
    return entry(words, (const void *)&wrapped->rule, &lane, wrapped_return_address(words));
}

wrapper *tune_wrapper_for(const struct wrap_rule *rule, uint32_t number, uintptr_t original)
{
    if (rule->flags & TUNE_AXPY)
        axpys[number] = (const void *)(original - offsetof(struct tuned_function, code));
    return to_tuner;
}

void tune_guard(uint8_t *stub, uint8_t *place, struct wrapped *wrapped)
{
    static uint32_t count;
    uint32_t number = __atomic_add_fetch(&count, 1, __ATOMIC_RELAXED);
    if (number >= GUARDS_MAX)
        return;
    wrapped->guard = number;
    arch_stub_guard(stub, place, (const void *)&wrapped->rule, &lane);
}
