#include "host/processor.h"

#include <glib.h>

enum {
    MAKER = -1 /* in place of a part */
};

static const struct {
    int implementer, part;
    const char *name;
} rows[] = {
    {0x41, MAKER, "Arm"},         {0x41, 0xd03, "Cortex-A53"},  {0x41, 0xd07, "Cortex-A57"},
    {0x41, 0xd08, "Cortex-A72"},  {0x41, 0xd0b, "Cortex-A76"},  {0x41, 0xd0c, "Neoverse N1"},
    {0x41, 0xd40, "Neoverse V1"}, {0x41, 0xd49, "Neoverse N2"}, {0x41, 0xd4f, "Neoverse V2"},
    {0x41, 0xd84, "Neoverse V3"}, {0x41, 0xd8e, "Neoverse N3"}, {0x43, MAKER, "Cavium"},
    {0x43, 0x0af, "ThunderX2"},   {0x46, MAKER, "Fujitsu"},     {0x46, 0x001, "A64FX"},
    {0x48, MAKER, "HiSilicon"},   {0x48, 0xd01, "Kunpeng 920"}, {0x4e, MAKER, "NVIDIA"},
    {0x51, MAKER, "Qualcomm"},    {0x61, MAKER, "Apple"},       {0x6d, MAKER, "Microsoft"},
    {0xc0, MAKER, "Ampere"},
};

static const char *find(const char *implementer, int64_t part)
{
    for (size_t i = 0; i < G_N_ELEMENTS(rows); i++) {
        if (rows[i].implementer == g_ascii_strtoll(implementer, NULL, 16) && rows[i].part == part)
            return rows[i].name;
    }
    return NULL;
}

char *processor_arm_maker(const char *implementer)
{
    return g_strdup(find(implementer, MAKER) ?: implementer);
}

char *processor_arm_name(const char *implementer, const char *part)
{
    const char *name = find(implementer, g_ascii_strtoll(part, NULL, 16));
    return g_strconcat(find(implementer, MAKER) ?: implementer, name != NULL ? " " : " part ", name ?: part, NULL);
}
