/*
 * The machine code of the guards that shm/guard.h describes. It changes only %rax, %r10, %r11 and the red zone. A call
 * of ddot runs 22 instructions here, and one of dgemm that goes to another library about 100.
 */
#include "agent/arch/arch.h"
#include "agent/core/system.h"

#include <stddef.h>

enum condition {
    ALWAYS = 0,
    NOT_BELOW = 0x83,
    EQUAL = 0x84,
    NOT_EQUAL = 0x85,
    ABOVE = 0x87,
    LESS = 0x8c,
    NOT_GREATER = 0x8e,
};

enum {
    SIZES_ON_STACK = 256 - 16, /* as displacements from %rsp */
    CONTROL_ON_STACK = 256 - 4,
};

struct writer {
    uint8_t *at, *end;
    const struct wrap_rule *rule;
    const uint8_t *wrapper; /* where any other call goes on */
};

#define GUARD(field) ((uint8_t)offsetof(struct guard, field))
#define THREAD(field) ((uint8_t)offsetof(struct guarded_thread, field))
#define PUT(writer, ...) put(writer, (const uint8_t[]){__VA_ARGS__}, sizeof((const uint8_t[]){__VA_ARGS__}))

_Static_assert(sizeof(struct guard) <= 128, "a guard's fields must be within reach of one byte");

static void put(struct writer *writer, const void *bytes, size_t count)
{
    if (writer->at + count <= writer->end)
        bytes_copy(writer->at, bytes, count);
    writer->at += count;
}

static void put_int32(struct writer *writer, intptr_t value)
{
    put(writer, &(int32_t){(int32_t)value}, sizeof(int32_t));
}

static void jump(struct writer *writer, enum condition condition, const uint8_t *target)
{
    if (condition == ALWAYS)
        PUT(writer, 0xe9);
    else
        PUT(writer, 0x0f, (uint8_t)condition);
    put_int32(writer, target - (writer->at + 4));
}

/* Into %r11. */
static void load_word(struct writer *writer, unsigned word)
{
    static const uint8_t registers[ARCH_REGISTER_ARGUMENTS] = {7, 6, 2, 1, 8, 9};
    if (word < ARCH_REGISTER_ARGUMENTS)
        PUT(writer, registers[word] < 8 ? 0x49 : 0x4d, 0x89, (uint8_t)(0xc3 | registers[word] % 8 << 3));
    else
        PUT(writer, 0x4c, 0x8b, 0x5c, 0x24, (uint8_t)(8 * (word - ARCH_RETURN_WORD)));
}

static void load_number(struct writer *writer, unsigned word, bool is_letter)
{
    load_word(writer, word);
    if (writer->rule->flags & TUNE_BY_VALUE)
        return;
    if (is_letter)
        PUT(writer, 0x45, 0x0f, 0xb6, 0x1b); /* movzbl (%r11), %r11d */
    else
        PUT(writer, 0x45, 0x8b, 0x1b); /* mov (%r11), %r11d */
}

/* %rax has the struct guard, from here on. */
static void test_class(struct writer *writer, const uint8_t *other_class)
{
    const uint8_t *at = writer->rule->at;
    for (unsigned i = 0; AT_SIZES + i < AT_OPTIONS && at[AT_SIZES + i] != WRAP_ABSENT; i++) {
        load_number(writer, at[AT_SIZES + i], false);
        if (at[AT_LEADINGS] != WRAP_ABSENT)
            PUT(writer, 0x44, 0x89, 0x5c, 0x24, (uint8_t)(SIZES_ON_STACK + 4 * i)); /* mov %r11d, size(%rsp) */
        PUT(writer, 0x44, 0x2b, 0x58, (uint8_t)(GUARD(lows) + 4 * i));              /* sub low, %r11d */
        PUT(writer, 0x44, 0x3b, 0x58, (uint8_t)(GUARD(lows) + 4 * i));              /* cmp low, %r11d */
        jump(writer, NOT_BELOW, other_class);
    }
    for (unsigned i = 0; AT_OPTIONS + i < AT_LEADINGS && at[AT_OPTIONS + i] != WRAP_ABSENT; i++) {
        load_number(writer, at[AT_OPTIONS + i], true);
        PUT(writer, 0x44, 0x3b, 0x58, (uint8_t)(GUARD(options) + 4 * i)); /* cmp option, %r11d */
        jump(writer, NOT_EQUAL, other_class);
    }
    load_word(writer, ARCH_RETURN_WORD);
    PUT(writer, 0x4c, 0x2b, 0x58, GUARD(first_caller)); /* sub first_caller, %r11 */
    PUT(writer, 0x4c, 0x3b, 0x58, GUARD(caller_span));  /* cmp caller_span, %r11 */
    jump(writer, ABOVE, other_class);
}

/* %r10 has the struct guarded_thread. */
static void test_thread(struct writer *writer)
{
    PUT(writer, 0x44, 0x8b, 0x58, GUARD(way_bits));    /* mov way_bits, %r11d */
    PUT(writer, 0x45, 0x85, 0x5a, THREAD(ready_ways)); /* test %r11d, ready_ways */
    jump(writer, EQUAL, writer->wrapper);
    PUT(writer, 0x49, 0x89, 0xe3);                      /* mov %rsp, %r11 */
    PUT(writer, 0x4d, 0x2b, 0x5a, THREAD(stack_floor)); /* sub stack_floor, %r11 */
    PUT(writer, 0x4d, 0x3b, 0x5a, THREAD(stack_span));  /* cmp stack_span, %r11 */
    jump(writer, NOT_BELOW, writer->wrapper);
    PUT(writer, 0x0f, 0xae, 0x5c, 0x24, CONTROL_ON_STACK); /* stmxcsr control(%rsp) */
    PUT(writer, 0x44, 0x8b, 0x5c, 0x24, CONTROL_ON_STACK); /* mov control(%rsp), %r11d */
    PUT(writer, 0x41, 0x81, 0xe3, 0x80, 0x7f, 0, 0);       /* and $masks_and_rounding, %r11d */
    PUT(writer, 0x41, 0x81, 0xfb, 0x80, 0x1f, 0, 0);       /* cmp $default, %r11d */
    jump(writer, NOT_EQUAL, writer->wrapper);
}

static void test_operands(struct writer *writer)
{
    const uint8_t *at = writer->rule->at;
    for (unsigned i = AT_LEADINGS; i < AT_END; i++) {
        if (at[i] == WRAP_ABSENT)
            continue;
        if (i < AT_STRIDES) {
            load_number(writer, at[i], false);
            PUT(writer, 0x44, 0x0f, 0xb6, 0x50, (uint8_t)(GUARD(sides) + i - AT_LEADINGS)); /* movzbl side, %r10d */
            PUT(writer, 0x46, 0x3b, 0x5c, 0x94, SIZES_ON_STACK); /* cmp sizes(%rsp,%r10,4), %r11d */
            jump(writer, LESS, writer->wrapper);
        } else if (i < AT_SCALARS) {
            load_number(writer, at[i], false);
            PUT(writer, 0x45, 0x85, 0xdb); /* test %r11d, %r11d */
            jump(writer, NOT_GREATER, writer->wrapper);
        } else {
            load_word(writer, at[i]);
            PUT(writer, 0x4d, 0x85, 0xdb); /* test %r11, %r11 */
            jump(writer, EQUAL, writer->wrapper);
        }
        if (i == AT_ARRAYS && writer->rule->variant != 0) {
            PUT(writer, 0x4d, 0x89, 0xda); /* mov %r11, %r10 */
        } else if (i > AT_ARRAYS && writer->rule->variant != 0) {
            PUT(writer, 0x4d, 0x39, 0xd3); /* cmp %r10, %r11 */
            jump(writer, EQUAL, writer->wrapper);
        }
    }
}

static void count_call(struct writer *writer)
{
    PUT(writer, 0xff, 0x48, GUARD(countdown)); /* decl countdown */
    jump(writer, NOT_GREATER, writer->wrapper);
    PUT(writer, 0x4c, 0x8b, 0x58, GUARD(calls)); /* mov calls, %r11 */
    PUT(writer, 0x49, 0xff, 0x03);               /* incq (%r11) */
}

/* Returns where it begins. What is jumped to comes first, so that every target is known. */
static const uint8_t *write_guard(struct writer *writer, const struct tuned_function *function, intptr_t home_offset)
{
    const uint8_t *nested = writer->at;
    PUT(writer, 0x41, 0xc6, 0x42, THREAD(has_nesting), 1); /* movb $1, has_nesting */
    jump(writer, ALWAYS, function->code);

    const uint8_t *elsewhere = writer->at;
    test_thread(writer);
    test_operands(writer);
    count_call(writer);
    PUT(writer, 0xff, 0x60, GUARD(code)); /* jmp *code */

    const uint8_t *other_class = writer->at;
    PUT(writer, 0x48, 0x8b, 0x40, GUARD(next)); /* mov next, %rax */
    struct writer loop = *writer;
    jump(writer, ALWAYS, writer->at);

    const uint8_t *start = writer->at;
    PUT(writer, 0x64, 0x4c, 0x8b, 0x14, 0x25); /* mov %fs:home, %r10 */
    put_int32(writer, home_offset);
    PUT(writer, 0x4d, 0x85, 0xd2); /* test %r10, %r10 */
    jump(writer, EQUAL, writer->wrapper);
    PUT(writer, 0x41, 0x80, 0x7a, THREAD(is_busy), 0); /* cmpb $0, is_busy */
    jump(writer, NOT_EQUAL, nested);
    PUT(writer, 0x49, 0x8b, 0x82); /* mov firsts[number], %rax */
    put_int32(writer, (intptr_t)(THREAD(firsts) + function->guard * sizeof(uintptr_t)));

    jump(&loop, ALWAYS, writer->at);
    PUT(writer, 0x48, 0x85, 0xc0); /* test %rax, %rax */
    jump(writer, EQUAL, writer->wrapper);
    test_class(writer, other_class);
    PUT(writer, 0x80, 0x78, GUARD(is_own), 0); /* cmpb $0, is_own */
    jump(writer, EQUAL, elsewhere);
    count_call(writer);
    jump(writer, ALWAYS, function->code);
    return start;
}

void arch_stub_guard(uint8_t *stub, uint8_t *place, const struct tuned_function *function, void *const *home)
{
    uintptr_t thread_pointer;
    __asm__("mov %%fs:0, %0" : "=r"(thread_pointer));
    struct writer writer = {place, place + GUARD_BYTES, &function->rule, stub + STUB_WRAP};
    const uint8_t *start = write_guard(&writer, function, (intptr_t)((uintptr_t)home - thread_pointer));
    if (writer.at <= writer.end)
        jump(&(struct writer){.at = stub + STUB_RESUME, .end = stub + STUB_WRAP}, ALWAYS, start);
}
