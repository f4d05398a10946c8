/* What libFuzzer calls. FUZZ_TARGET names the target, and its seeds are added to the folder FUZZ_CORPUS. */
#include "target.h"

#include <stdint.h>
#include <string.h>

// NOLINTBEGIN(readability-identifier-naming, readability-non-const-parameter): libFuzzer's
int LLVMFuzzerInitialize(int *argc, char ***argv);
int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size);
size_t LLVMFuzzerCustomMutator(uint8_t *bytes, size_t size, size_t room, unsigned seed);
size_t LLVMFuzzerMutate(uint8_t *bytes, size_t size, size_t room);

static const struct fuzz_target *target;

int LLVMFuzzerInitialize(G_GNUC_UNUSED int *argc, G_GNUC_UNUSED char ***argv)
{
    target = target_begin(g_getenv("FUZZ_TARGET"));
    const char *corpus = g_getenv("FUZZ_CORPUS");
    g_autoptr(GPtrArray) seeds = target_seeds(target);
    for (guint i = 0; corpus && i < seeds->len; i++) {
        const GString *seed = seeds->pdata[i];
        g_autofree char *path = g_strdup_printf("%s/seed-%u", corpus, i);
        write_whole(path, seed->str, seed->len);
    }
    return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    g_autoptr(GString) input = g_string_new_len((const char *)bytes, (gssize)size);
    target_take(target, input);
    return 0;
}

size_t LLVMFuzzerCustomMutator(uint8_t *bytes, size_t size, size_t room, unsigned seed)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(seed);
    if (g_rand_int_range(random, 0, 3) == 0)
        return LLVMFuzzerMutate(bytes, size, room);
    g_autoptr(GString) input = g_string_new_len((const char *)bytes, (gssize)size);
    for (int changes = 1 << g_rand_int_range(random, 0, 5); changes > 0; changes--)
        mutate(input, random);
    memcpy(bytes, input->str, MIN(input->len, room));
    return MIN(input->len, room);
}
// NOLINTEND(readability-identifier-naming, readability-non-const-parameter)
