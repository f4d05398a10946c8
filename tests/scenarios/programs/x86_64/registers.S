/* The parts of registers.c that name registers. The layout is that of its struct registers. */
#include "../assembly.inc"

#define GENERAL rax, rcx, rdx, rsi, rdi, r8, r9, r10, r11, rbx, rbp, r12, r13, r14, r15
#define SCRATCH rax, rcx, rdx, rsi, rdi, r8, r9, r10, r11
#define VECTORS 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15

.macro load from, names:vararg
    .irp number, VECTORS
    vmovdqu \from + 32 * \number(%rip), %ymm\number
    .endr
    .set offset, 512
    .irp name, \names
    mov \from + offset(%rip), %\name
    .set offset, offset + 8
    .endr
.endm

.macro store to
    .irp number, VECTORS
    vmovdqu %ymm\number, \to + 32 * \number(%rip)
    .endr
    .set offset, 512
    .irp name, GENERAL
    mov %\name, \to + offset(%rip)
    .set offset, offset + 8
    .endr
.endm

function changes_nothing
    store at_entry
    mov %rsp, entry_stack_pointer(%rip)
    ret
end changes_nothing

function changes_scratch
    load results, SCRATCH
    ret
end changes_scratch

/* void call_with_registers(void (*callee)(void)) */
function call_with_registers
    .irp name, rbx, rbp, r12, r13, r14, r15, rdi
    push %\name
    .cfi_adjust_cfa_offset 8
    .endr
    load before, GENERAL
    call *(%rsp)
    store after
    .irp name, rdi, r15, r14, r13, r12, rbp, rbx
    pop %\name
    .cfi_adjust_cfa_offset -8
    .endr
    vzeroupper
    ret
end call_with_registers
