/* Hazard: a hand-written context switch, with a name that no list knows, enters on one stack and returns on another. */
#include "processor.h"
#include "scenario.h"

enum {
    HOPS = 1000,
    STACK_WORDS = 8192,
};

void hop(void **from, void *to);

static void *main_stack, *fiber_stack;
static unsigned long value;

PROBED static void produce(void)
{
    value = mix(value);
    hop(&fiber_stack, main_stack);
    value++;
}

PROBED static void fiber(void)
{
    for (;;)
        produce();
}

PROBED static unsigned long consume(void)
{
    hop(&main_stack, fiber_stack);
    return value;
}

int main(void)
{
    void (**top)(void) = (void (**)(void))map_stack(STACK_WORDS * sizeof(void *)) + STACK_WORDS;
    top[-FIBER_RETURN_WORD] = fiber;
    fiber_stack = top - FIBER_STACK_WORD;

    unsigned long sum = 0;
    for (int i = 0; i < HOPS; i++)
        sum += consume();
    printf("%lu\n", sum);
    EXPECT(produce, HOPS);
    EXPECT(consume, HOPS);
    EXPECT_IF_PROBED(hop, 2L * HOPS);
    return 0;
}
