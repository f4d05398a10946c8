#include "select/openblas.h"

#include <cpuid.h>

const char *const openblas_cores[] = {
    "PRESCOTT",     "CORE2",     "PENRYN",   "DUNNINGTON", "NEHALEM",        "ATOM",        "NANO",      "OPTERON",
    "OPTERON_SSE3", "BARCELONA", "BOBCAT",   "BULLDOZER",  "PILEDRIVER",     "STEAMROLLER", "EXCAVATOR", "SANDYBRIDGE",
    "HASWELL",      "ZEN",       "SKYLAKEX", "COOPERLAKE", "SAPPHIRERAPIDS", NULL,
};

/* GCC knows it by name only from version 10. */
static bool has_bfloat16(void)
{
    unsigned eax, ebx, ecx, edx;
    return __builtin_cpu_supports("avx512vl") && __get_cpuid_count(7, 1, &eax, &ebx, &ecx, &edx) &&
           (eax & 1U << 5) != 0;
}

const char *const *openblas_host_cores(void)
{
    /* Releases older than the CPU take an AMD with AVX-512 for a Zen without it. */
    static const char *const amd_avx512[] = {"COOPERLAKE", "SKYLAKEX", "ZEN", NULL};
    static const char *const bfloat16[] = {"SAPPHIRERAPIDS", "COOPERLAKE", "SKYLAKEX", NULL};
    static const char *const avx512[] = {"SKYLAKEX", NULL};
    static const char *const bulldozer[] = {"BULLDOZER", "PILEDRIVER", "STEAMROLLER", "EXCAVATOR", NULL};
    static const char *const amd_avx2[] = {"ZEN", NULL};
    static const char *const avx2[] = {"HASWELL", NULL};
    static const char *const avx[] = {"SANDYBRIDGE", NULL};
    static const char *const sse[] = {"PRESCOTT", "CORE2", "PENRYN", "NEHALEM", "BARCELONA", NULL};

    bool is_amd = __builtin_cpu_is("amd");
    const struct {
        bool applies;
        const char *const *cores;
    } rows[] = {
        {is_amd && __builtin_cpu_supports("avx512vl"), amd_avx512},
        {has_bfloat16(), bfloat16},
        {__builtin_cpu_supports("avx512vl"), avx512},
        {__builtin_cpu_is("amdfam15h"), bulldozer},
        {is_amd && __builtin_cpu_supports("avx2"), amd_avx2},
        {__builtin_cpu_supports("avx2"), avx2},
        {__builtin_cpu_supports("avx"), avx},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(rows); i++) {
        if (rows[i].applies)
            return rows[i].cores;
    }
    return sse;
}
