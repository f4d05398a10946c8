/* The parts of registers.c that name registers. The layout is that of its struct registers. */
#include "../assembly.inc"

    .arch armv8.2-a+sve

#define LOW 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15
#define SCRATCH LOW, 16, 17, 18
#define PRESERVED 19, 20, 21, 22, 23, 24, 25, 26, 27, 28
#define VECTORS SCRATCH, PRESERVED, 29, 30, 31

/* x29 is the way to memory. The flags come first, so that what follows changes none. */
.macro move instruction, place, numbers:vararg
    .ifc \instruction, str
    adrp x29, \place
    add x29, x29, :lo12:\place
    .irp n, \numbers
    str x\n, [x29, 8 * \n]
    .endr
    mrs x29, nzcv
    stp x0, x1, [sp, -16]!
    adrp x0, \place + 232
    str x29, [x0, :lo12:\place + 232]
    ldp x0, x1, [sp], 16
    .else
    adrp x29, \place
    add x29, x29, :lo12:\place
    ldr x0, [x29, 232]
    msr nzcv, x0
    .irp n, \numbers
    ldr x\n, [x29, 8 * \n]
    .endr
    .endif

    adrp x29, mode
    ldr w29, [x29, :lo12:mode]
    cbnz w29, 1f
    adrp x29, \place + 240
    add x29, x29, :lo12:\place + 240
    .irp n, VECTORS
    \instruction q\n, [x29, 16 * \n]
    .endr
    b 2f
1:  adrp x29, \place + 240
    add x29, x29, :lo12:\place + 240
    .irp n, LOW
    \instruction p\n, [x29, \n, mul vl]
    .endr
    .irp n, VECTORS
    \instruction z\n, [x29, \n + 2, mul vl]
    .endr
2:
.endm

function changes_nothing
    move str, at_entry, SCRATCH, PRESERVED
    ret
end changes_nothing

function signs_and_changes_nothing
    paciasp
    .cfi_negate_ra_state
    move str, at_entry, SCRATCH, PRESERVED
    autiasp
    .cfi_negate_ra_state
    ret
end signs_and_changes_nothing

function changes_scratch
    move ldr, results, SCRATCH
    ret
end changes_scratch

/* Enters or leaves SME's streaming mode, if that is the mode. */
.macro stream instruction
    adrp x29, mode
    ldr w29, [x29, :lo12:mode]
    tbz w29, 1, 3f
    .inst \instruction
3:
.endm

/* void call_with_registers(void (*callee)(void)) */
function call_with_registers
    stp x29, x30, [sp, -160]!
    .cfi_def_cfa_offset 160
    .cfi_offset x29, -160
    .cfi_offset x30, -152
    .irp n, PRESERVED
    str x\n, [sp, 8 * (\n - 17)]
    .endr
    .irp n, 8, 9, 10, 11, 12, 13, 14, 15
    str d\n, [sp, 8 * (\n + 4)]
    .endr
    mov x30, x0
    stream 0xd503437f
    move ldr, before, SCRATCH, PRESERVED
    blr x30
    move str, after, SCRATCH, PRESERVED
    stream 0xd503427f
    .irp n, PRESERVED
    ldr x\n, [sp, 8 * (\n - 17)]
    .endr
    .irp n, 8, 9, 10, 11, 12, 13, 14, 15
    ldr d\n, [sp, 8 * (\n + 4)]
    .endr
    ldp x29, x30, [sp], 160
    .cfi_def_cfa_offset 0
    ret
end call_with_registers
