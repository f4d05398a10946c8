/* Hazard: a caller that knows its callee may keep values in any register, so a probe must preserve them all. */
#include "../scenario.h"

enum {
    ROUNDS = 20000,
};

struct registers {
    unsigned long vectors[16 * 4];
    unsigned long scratch[9];
    unsigned long saved_by_callee[6];
};

struct registers before, at_entry, results, after;
unsigned long entry_stack_pointer;

void call_with_registers(void (*callee)(void));
void changes_nothing(void);
void changes_scratch(void);

#define SAME(a, b, member) (memcmp((a).member, (b).member, sizeof(a).member) == 0)

static void scramble(struct registers *registers)
{
    static unsigned long value;
    unsigned long words[sizeof *registers / sizeof value];
    for (size_t i = 0; i < sizeof words / sizeof *words; i++)
        words[i] = value = value * 2862933555777941757UL + 3037000493UL;
    memcpy(registers, words, sizeof words);
}

static void *check_registers(void *unused)
{
    for (int round = 0; round < ROUNDS; round++) {
        scramble(&before);
        call_with_registers(changes_nothing);
        CHECK(entry_stack_pointer % 16 == 8);
        CHECK(SAME(at_entry, before, vectors) && SAME(at_entry, before, scratch));
        CHECK(memcmp(&after, &before, sizeof after) == 0);

        scramble(&results);
        call_with_registers(changes_scratch);
        CHECK(SAME(after, results, vectors) && SAME(after, results, scratch) && SAME(after, before, saved_by_callee));
    }
    return unused;
}

int main(void)
{
    if (!__builtin_cpu_supports("avx")) {
        puts("this processor has no AVX");
        return EXIT_SKIP;
    }
    check_registers(NULL);
    join_thread(start_thread(check_registers, NULL, 0));
    EXPECT(changes_nothing, 2L * ROUNDS);
    EXPECT(changes_scratch, 2L * ROUNDS);
    return 0;
}
