// Hazard: C++ exceptions pass through frames whose return addresses have been replaced. No C++ header is used, so that
// this links against any runtime and unwinder.
#include "scenario.h"

enum {
    ROUNDS = 60,
    DEPTH = 50,
    THREADS = 3,
};

struct Failure {
    int code;
};

static thread_local long destroyed;

struct Guard {
    ~Guard()
    {
        destroyed++;
    }
};

// It aligns the stack itself because call_is_first does not.
#ifdef __x86_64__
extern "C" __attribute__((force_align_arg_pointer)) void fail();
#endif
extern "C" PROBED void fail()
{
    throw Failure{7};
}

// Calls within the bytes that a patch moves.
extern "C" void call_is_first();
extern "C" void indirect_call_is_second(void (*callee)());
#ifdef __x86_64__
__asm__(R"(
    .pushsection .text
    .p2align 4
    .type call_is_first, @function
call_is_first:
    .cfi_startproc
    call fail
    ret
    .cfi_endproc
    .size call_is_first, . - call_is_first

    .p2align 4
    .type indirect_call_is_second, @function
indirect_call_is_second:
    .cfi_startproc
    push %rbx
    .cfi_def_cfa_offset 16
    .cfi_offset %rbx, -16
    call *%rdi
    pop %rbx
    .cfi_def_cfa_offset 8
    ret
    .cfi_endproc
    .size indirect_call_is_second, . - indirect_call_is_second
    .popsection
)");
#else
// Where a call replaces the return address, the nearest things are a jump and a call after the first instruction.
__asm__(R"(
    .pushsection .text
    .type call_is_first, %function
call_is_first:
    .cfi_startproc
    b fail
    .cfi_endproc
    .size call_is_first, . - call_is_first

    .type indirect_call_is_second, %function
indirect_call_is_second:
    .cfi_startproc
    str x30, [sp, -16]!
    .cfi_def_cfa_offset 16
    .cfi_offset x30, -16
    blr x0
    ldr x30, [sp], 16
    .cfi_def_cfa_offset 0
    .cfi_restore x30
    ret
    .cfi_endproc
    .size indirect_call_is_second, . - indirect_call_is_second
    .popsection
)");
#endif

// Its call is among its first bytes too, and is covered by a handler.
PROBED static int catch_at_once()
{
    try {
        fail();
    } catch (const Failure &failure) {
        return failure.code;
    }
    return 0;
}

PROBED static void descend(int depth)
{
    Guard guard;
    if (depth == 1)
        fail();
    else
        descend(depth - 1);
}

PROBED static void rethrow_current()
{
    throw;
}

PROBED static void catch_and_rethrow()
{
    try {
        descend(DEPTH);
    } catch (Failure &failure) {
        failure.code++;
        rethrow_current();
    }
}

struct CatchesWhileUnwinding {
    ~CatchesWhileUnwinding()
    {
        CHECK(catch_at_once() == 7);
    }
};

PROBED static void throw_another()
{
    CatchesWhileUnwinding nested;
    try {
        catch_and_rethrow();
    } catch (const Failure &failure) {
        throw Failure{failure.code * 10};
    }
}

PROBED static int refuse_to_compare(const void *, const void *)
{
    throw Failure{3};
}

PROBED static void throw_through_libc()
{
    int numbers[] = {2, 1};
    qsort(numbers, 2, sizeof *numbers, refuse_to_compare);
    CHECK(numbers[0] == 0);
}

PROBED static void throw_through_indirect_call()
{
    indirect_call_is_second(fail);
}

// The six values live in the registers that callees save, so the unwinder must restore each.
PROBED static int code_thrown_by(void (*thrower)(), long seed)
{
    long a = seed + 1, b = seed + 2, c = seed + 3, d = seed + 4, e = seed + 5, f = seed + 6;
    int code = 0;
    __asm__ volatile("" : "+r"(a), "+r"(b), "+r"(c), "+r"(d), "+r"(e), "+r"(f));
    try {
        thrower();
    } catch (const Failure &failure) {
        code = failure.code;
    }
    CHECK(a + 1 == b && b + 1 == c && c + 1 == d && d + 1 == e && e + 1 == f);
    return code;
}

static void *throw_all_kinds(void *)
{
    for (int round = 0; round < ROUNDS; round++) {
        CHECK(code_thrown_by(throw_another, round) == 80);
        CHECK(code_thrown_by(call_is_first, round) == 7);
        CHECK(code_thrown_by(throw_through_indirect_call, round) == 7);
        CHECK(code_thrown_by(throw_through_libc, round) == 3);
    }
    CHECK(destroyed == long{ROUNDS} * DEPTH);
    return nullptr;
}

int main()
{
    pthread_t threads[THREADS];
    for (pthread_t &thread : threads)
        thread = start_thread(throw_all_kinds, nullptr, 0);
    throw_all_kinds(nullptr);
    for (pthread_t thread : threads)
        join_thread(thread);

    const long rounds = ROUNDS * (THREADS + 1L);
    EXPECT(fail, 4 * rounds);
    EXPECT(descend, DEPTH * rounds);
    EXPECT(code_thrown_by, 4 * rounds);
    EXPECT(catch_at_once, rounds);
    EXPECT(catch_and_rethrow, rounds);
    EXPECT(throw_another, rounds);
    EXPECT(call_is_first, rounds);
    EXPECT(refuse_to_compare, rounds);
    EXPECT_IF_PROBED(indirect_call_is_second, rounds);
    return 0;
}
