/*
 * The two places where the program's vector state could change although the agent's C uses none of it. A system call
 * clears all predicates and all but 128 bits of each vector, and ends SME's streaming mode; yet SVE's calling
 * convention has arguments there, and has callees preserve most of them.
 */
#include "assembly.inc"

    .arch armv8.2-a+sve

#define SVCR S3_3_C4_C2_2
#define START_STREAMING .inst 0xd503437f
#define STOP_STREAMING .inst 0xd503427f
#define AREA_BYTES (34 * 256)
#define LOW 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15
#define HIGH 16, 17, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30, 31

/* Sets bit 0 of x9 if the scalable registers are there to be saved, and x10 if the thread is streaming. */
.macro find_mode
    adrp x9, arch_host
    ldr x9, [x9, :lo12:arch_host]
    mov x10, 0
    tbz x9, 1, 9f
    mrs x10, SVCR
    and x10, x10, 1
    orr x9, x9, x10
9:
.endm

/* To or from the length of 34 vectors at BASE. */
.macro scalable instruction, base
    .irp n, LOW
    \instruction p\n, [\base, \n, mul vl]
    .endr
    .irp n, LOW, HIGH
    \instruction z\n, [\base, \n + 2, mul vl]
    .endr
.endm

.macro fixed instruction, base
    .irp n, LOW, HIGH
    \instruction q\n, [\base, \n * 16]
    .endr
.endm

/* A signal handler may have little stack, so that is used only while all of 64 areas are taken. */
    .p2align 5
function arch_syscall
    BTI_C
    mov x8, x0
    mov x0, x1
    mov x1, x2
    mov x2, x3
    mov x3, x4
    mov x4, x5
    mov x5, x6
    find_mode
    tbnz x9, 0, 1f
    svc 0
    ret
1:  open_frame
    adrp x12, free_areas
    add x12, x12, :lo12:free_areas
2:  ldaxr x9, [x12]
    cbz x9, 3f
    clz x14, x9
    mov x13, 1 << 63
    lsr x13, x13, x14           /* the area's bit */
    bic x9, x9, x13
    stxr w11, x9, [x12]
    cbnz w11, 2b
    adrp x15, areas
    add x15, x15, :lo12:areas
    mov x9, AREA_BYTES
    madd x15, x14, x9, x15
    b 4f
3:  addvl sp, sp, -32
    addvl sp, sp, -2
    mov x15, sp
    mov x13, 0
4:  mrs x11, fpsr
    scalable str, x15
    svc 0
    cbz x10, 5f
    START_STREAMING
5:  scalable ldr, x15
    msr fpsr, x11
6:  ldxr x9, [x12]
    orr x9, x9, x13
    stlxr w11, x9, [x12]
    cbnz w11, 6b
    close_frame
    ret
end arch_syscall

    .p2align 5
function arch_call_preserving
    BTI_C
    open_frame
    str x1, [sp, -16]!
    find_mode
    mrs x11, fpsr
    mrs x12, fpcr
    stp x9, x10, [x1]
    stp x11, x12, [x1, 16]
    add x1, x1, 64
    tbnz x9, 0, 1f
    fixed str, x1
    b 2f
1:  scalable str, x1
    cbz x10, 2f
    STOP_STREAMING
2:  blr x0
    ldr x1, [sp]
    ldp x9, x10, [x1]
    ldp x11, x12, [x1, 16]
    add x1, x1, 64
    tbnz x9, 0, 3f
    fixed ldr, x1
    b 5f
3:  cbz x10, 4f
    START_STREAMING
4:  scalable ldr, x1
5:  msr fpsr, x11
    msr fpcr, x12
    close_frame
    ret
end arch_call_preserving

    .data
    .p2align 6
free_areas:
    .quad -1

    .bss
    .p2align 6
areas:
    .zero 64 * AREA_BYTES
