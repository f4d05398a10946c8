/*
 * Hazard: a caller that knows its callee may keep values in any register, x16, x17 and the flags included, so a probe
 * must preserve them all. A first call also makes system calls, which clear SVE's state and end SME's streaming mode.
 *   usage: registers [streaming]
 */
#include "../scenario.h"

#include <stddef.h>
#include <sys/auxv.h>
#include <sys/prctl.h>

enum {
    ROUNDS = 200,
    HAS_SME = 1 << 23,
    GET_STREAMING_LENGTH = 64,
};

struct registers {
    unsigned long scratch[19];
    unsigned long saved_by_callee[10];
    unsigned long flags;
    unsigned long vectors[34 * 32];
};

_Alignas(16) struct registers before, at_entry, results, after;
enum {
    MODE_NEON,
    MODE_SVE,
    MODE_STREAMING
} mode;
static size_t vector_bytes = 32UL * 16;

void call_with_registers(void (*callee)(void));
void changes_nothing(void);
void signs_and_changes_nothing(void);
void changes_scratch(void);

static void scramble(struct registers *registers)
{
    static unsigned long value;
    unsigned long words[sizeof *registers / sizeof value];
    for (size_t i = 0; i < sizeof words / sizeof *words; i++)
        words[i] = value = value * 2862933555777941757UL + 3037000493UL;
    memcpy(registers, words, sizeof words);
    registers->flags &= 0xf0000000;
}

static int are_same(const struct registers *a, const struct registers *b)
{
    return memcmp(a, b, offsetof(struct registers, vectors) + vector_bytes) == 0;
}

static void *check_registers(void *unused)
{
    for (int round = 0; round < ROUNDS; round++) {
        scramble(&before);
        call_with_registers(changes_nothing);
        CHECK(are_same(&at_entry, &before) && are_same(&after, &before));
        scramble(&before);
        call_with_registers(signs_and_changes_nothing);
        CHECK(are_same(&at_entry, &before) && are_same(&after, &before));

        scramble(&results);
        memcpy(results.saved_by_callee, before.saved_by_callee, sizeof before.saved_by_callee);
        call_with_registers(changes_scratch);
        CHECK(are_same(&after, &results));
    }
    return unused;
}

int main(int argc, char **argv)
{
    mode = argc > 1 && strcmp(argv[1], "streaming") == 0 ? MODE_STREAMING
           : getauxval(AT_HWCAP) & HWCAP_SVE             ? MODE_SVE
                                                         : MODE_NEON;
    if (mode == MODE_STREAMING && !(getauxval(AT_HWCAP2) & HAS_SME)) {
        puts("this processor has no SME");
        return EXIT_SKIP;
    }
    if (mode != MODE_NEON)
        vector_bytes = 34UL * (prctl(mode == MODE_SVE ? PR_SVE_GET_VL : GET_STREAMING_LENGTH, 0, 0, 0, 0) & 0xffff);
    check_registers(NULL);
    join_thread(start_thread(check_registers, NULL, 0));
    EXPECT(changes_nothing, 2L * ROUNDS);
    EXPECT(signs_and_changes_nothing, 2L * ROUNDS);
    EXPECT(changes_scratch, 2L * ROUNDS);
    return 0;
}
