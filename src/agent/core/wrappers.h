/*
 * Wrappers: C code that stands between a function's probe and its own code, sees its arguments and may change them.
 *
 * Like all of the agent, a wrapper leaves vector and floating-point registers alone, so such arguments and results
 * pass through it, as long as it calls nothing but the function.
 */
#ifndef SONDE_AGENT_CORE_WRAPPERS_H
#define SONDE_AGENT_CORE_WRAPPERS_H

#include "agent/core/frames.h"

struct wrapped;

/* WORDS holds the arguments, where the rule's positions say. Returns the function's integer result. */
typedef uint64_t wrapper(uint64_t *words, const struct wrapped *wrapped);

/* A wrapped function. Its moved code follows. */
struct wrapped {
    wrapper *run;     /* first, for the architecture's entry code */
    wrapper *beneath; /* takes the function's place under `run`; NULL unless the network is to be slowed */
    struct wrap_rule rule;
    uint32_t module;
    uint32_t guard;
};

/* Fills in WRAPPED for RULE of the patched module NUMBER. ORIGINAL runs the function unseen. */
void wrapped_prepare(struct wrapped *wrapped, const struct wrap_rule *rule, uint32_t number, uintptr_t original);

/* Calls the function with its ARGUMENT_COUNT arguments, which is quicker where that is a constant. */
static ALWAYS_INLINE uint64_t wrapped_call_with(uint64_t *words, const struct wrapped *wrapped, unsigned argument_count)
{
    if (UNLIKELY(wrapped->beneath != NULL))
        return wrapped->beneath(words, wrapped);
    return arch_call_with(wrapped + 1, words, argument_count);
}

/* The wrapper that does nothing but call the function. */
static ALWAYS_INLINE uint64_t wrapped_call(uint64_t *words, const struct wrapped *wrapped)
{
    return wrapped_call_with(words, wrapped, wrapped->rule.argument_count);
}

/* Where the call returns to in the end, even if its probe has put a thunk in between. */
static inline uintptr_t wrapped_return_address(const uint64_t *words)
{
    uintptr_t address = words[ARCH_RETURN_WORD];
    return UNLIKELY(address_is_thunk(address)) ? thunk_return_address(address) : address;
}

/* Each module has one of these: the wrapper for RULE, or NULL to leave the function alone. */
wrapper *mpi_wrapper_for(const struct wrap_rule *rule, uint32_t number, uintptr_t original);
wrapper *openmp_wrapper_for(const struct wrap_rule *rule, uint32_t number, uintptr_t original);
wrapper *tune_wrapper_for(const struct wrap_rule *rule, uint32_t number, uintptr_t original);
wrapper *gpu_wrapper_for(const struct wrap_rule *rule, uint32_t number, uintptr_t original);
wrapper *charm_wrapper_for(const struct wrap_rule *rule, uint32_t number, uintptr_t original);

/* Puts a guard, at PLACE, between STUB and the tuner. */
void tune_guard(uint8_t *stub, uint8_t *place, struct wrapped *wrapped);

/* The wrapper beneath that one, or NULL. */
wrapper *injection_wrapper_for(const struct wrap_rule *rule, bool is_patched);

#endif
