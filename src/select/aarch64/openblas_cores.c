#include "select/openblas.h"

const char *const openblas_cores[] = {
    "ARMV8",      "ARMV8SVE",  "ARMV9SME", "A64FX",    "CORTEXA53",    "CORTEXA55",     "CORTEXA57",
    "CORTEXA72",  "CORTEXA73", "EMAG8180", "FALKOR",   "NEOVERSEN1",   "NEOVERSEN2",    "NEOVERSEV1",
    "NEOVERSEV2", "THUNDERX",  "TSV110",   "VORTEXM4", "THUNDERX2T99", "THUNDERX3T110", NULL,
};

/* It chooses by the processor's number, and a release that does not know that number takes an older or a plain one. */
const char *const *openblas_host_cores(void)
{
    static const char *const neoverse[] = {"NEOVERSEV2", "NEOVERSEV1", "NEOVERSEN2", "NEOVERSEN1",
                                           "ARMV8SVE",   "ARMV8",      NULL};
    static const char *const a64fx[] = {"A64FX", "ARMV8SVE", "ARMV8", NULL};
    static const struct {
        uint32_t maker, part;
        const char *const *cores;
    } rows[] = {
        {0x41, 0xd0c, neoverse}, {0x41, 0xd40, neoverse}, {0x41, 0xd49, neoverse},
        {0x41, 0xd4f, neoverse}, {0x46, 0x001, a64fx},
    };
    g_autofree char *text = NULL;
    if (!g_file_get_contents("/sys/devices/system/cpu/cpu0/regs/identification/midr_el1", &text, NULL, NULL))
        return openblas_cores;
    uint64_t number = g_ascii_strtoull(text, NULL, 16);
    for (size_t i = 0; i < G_N_ELEMENTS(rows); i++) {
        if ((number >> 24 & 0xff) == rows[i].maker && (number >> 4 & 0xfff) == rows[i].part)
            return rows[i].cores;
    }
    return openblas_cores;
}
