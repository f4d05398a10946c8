/* Hazard: code made at run time, with no symbols or unwind rules, calls probed functions and takes samples. */
#include "processor.h"
#include "scenario.h"

enum {
    CALLS = 100,
    PAGE_BYTES = 4096,
};

int main(void)
{
    char *page = map_stack(PAGE_BYTES);
    memcpy(page, generated_code, sizeof generated_code);
    __builtin___clear_cache(page, page + sizeof generated_code);
    CHECK(mprotect(page, PAGE_BYTES, PROT_READ | PROT_EXEC) == 0);
    unsigned long (*generated)(unsigned long, unsigned long (*)(unsigned long)) = (void *)page;

    unsigned long value = 1;
    for (int i = 0; i < CALLS; i++)
        value = generated(value, mix);
    printf("%lu\n", value);
    EXPECT(mix, CALLS);
    return 0;
}
