/*
 * The way to libsonde-gpu. Work on GPUs takes libc, a thread and floating point, so it is recorded by a library of its
 * own, which only a program that uses a GPU ever loads.
 */
#include "agent/core/reach.h"
#include "agent/core/wrappers.h"
#include "shm/gpu_rules.h"

#include <dlfcn.h>
#include <unistd.h>

__attribute__((visibility("default"))) gpu_grant_function sonde_agent_gpu_grant;

/* By module number. Only the pages that are used take memory. */
static uintptr_t services[MODULES_MAX][HIP_SERVICE_COUNT];

/* The block follows the process's, and is reached as those of threads are. */
struct gpu_grant sonde_agent_gpu_grant(void)
{
    if (agent.process == NULL || (*agent.alive == 0 && !agent_adopt_child()))
        return (struct gpu_grant){0};
    struct gpu_block *block = reach_map(agent.process, 0, GPU_BLOCK_OFFSET, GPU_BLOCK_BYTES);
    if (block == NULL)
        return (struct gpu_grant){0};
    SHARED_STORE(agent.process->uses_gpu, 1);
    return (struct gpu_grant){block, agent.process->gpu_budget_ppm, agent.process->is_traced};
}

static const struct gpu_hooks *find_hooks(void)
{
    static const struct gpu_hooks none, *known;
    const struct gpu_hooks *hooks = SHARED_LOAD(known);
    if (UNLIKELY(hooks == NULL)) {
        const char *path = environ != NULL ? environment_find(environ, ENV_GPU) : NULL;
        void *library = path != NULL && *path == '/' ? dlopen(path, RTLD_NOW | RTLD_LOCAL) : NULL;
        hooks = library != NULL ? dlsym(library, GPU_HOOKS_SYMBOL) : NULL;
        if (hooks == NULL && path != NULL)
            dlerror(); /* which is not the program's to see */
        hooks = hooks ?: &none;
        SHARED_STORE(known, hooks);
    }
    return hooks != &none ? hooks : NULL;
}

static uint64_t wrap_gpu_call(uint64_t *words, const struct wrapped *wrapped)
{
    const struct gpu_hooks *hooks = find_hooks();
    if (hooks == NULL)
        return wrapped_call(words, wrapped);
    struct gpu_call call = {&wrapped->rule, words, services[wrapped->module], wrapped_return_address(words), {0}};
    hooks->before(&call);
    uint64_t result = wrapped_call(words, wrapped);
    hooks->after(&call, (int)result);
    return result;
}

wrapper *gpu_wrapper_for(const struct wrap_rule *rule, uint32_t number, uintptr_t original)
{
    if (rule->service != HIP_NO_SERVICE)
        services[number][rule->service] = original;
    return rule->action != GPU_ACTION_NONE ? wrap_gpu_call : NULL;
}
