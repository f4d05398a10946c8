/*
 * Hazard: code whose branch targets are checked (BTI). Its landing pads must stay, and so must the check. The agent's
 * own code is put under that check too, as the loader does on systems whose start-up files have landing pads.
 */
#include "../scenario.h"

#include <link.h>
#include <setjmp.h>
#include <signal.h>
#include <sys/auxv.h>

enum {
    CALLS = 1000,
    HAS_BTI = 1 << 17,
    PROTECTION_BTI = 0x10,
};

unsigned long guarded_leaf(unsigned long value);
unsigned long guarded_caller(unsigned long value, unsigned long (*callback)(unsigned long));

static sigjmp_buf refusal;

static int protect_agent(struct dl_phdr_info *module, size_t size, void *protection)
{
    (void)size;
    for (int i = 0; strstr(module->dlpi_name, "libsonde-agent") != NULL && i < module->dlpi_phnum; i++) {
        const ElfW(Phdr) *segment = &module->dlpi_phdr[i];
        uintptr_t start = module->dlpi_addr + segment->p_vaddr, skipped = start % getauxval(AT_PAGESZ);
        if (segment->p_type == PT_LOAD && segment->p_flags & PF_X)
            CHECK(mprotect((void *)(start - skipped), skipped + segment->p_memsz, *(int *)protection) == 0);
    }
    return 0;
}

static void on_illegal_instruction(int number)
{
    siglongjmp(refusal, number);
}

PROBED static int refuses_call_past_pad(void)
{
    unsigned long (*volatile past_pad)(unsigned long) = (unsigned long (*)(unsigned long))((char *)guarded_leaf + 8);
    signal(SIGILL, on_illegal_instruction);
    if (sigsetjmp(refusal, 1) != 0)
        return 1;
    past_pad(1);
    return 0;
}

int main(void)
{
    if (!(getauxval(AT_HWCAP2) & HAS_BTI)) {
        puts("this processor has no BTI");
        return EXIT_SKIP;
    }
    dl_iterate_phdr(protect_agent, &(int){PROT_READ | PROT_EXEC | PROTECTION_BTI});
    unsigned long value = 1;
    for (int i = 0; i < CALLS; i++)
        value = guarded_caller(guarded_caller(value, mix), guarded_leaf);
#pragma omp parallel num_threads(2)
    guarded_leaf(1);
    printf("%lu\n", value);
    CHECK(refuses_call_past_pad());
    EXPECT(guarded_caller, 2L * CALLS);
    EXPECT(guarded_leaf, 3L * CALLS + 2);
    EXPECT(mix, CALLS);
    dl_iterate_phdr(protect_agent, &(int){PROT_READ | PROT_EXEC});
    return 0;
}
