/* The ways into and out of the agent: the stubs' slow path, wrappers, and the return thunks. */
#include "assembly.inc"

/*
 * Completes a struct registers below x16 and x17, which are on the stack. Callers that know their callee keep values in
 * any register, so all are saved, with the flags. The agent's C leaves x18 and all vector registers alone.
 */
.macro save_scratch
    sub sp, sp, 160
    .cfi_def_cfa_offset 176
    stp x0, x1, [sp, 0]
    stp x2, x3, [sp, 16]
    stp x4, x5, [sp, 32]
    stp x6, x7, [sp, 48]
    stp x8, x9, [sp, 64]
    stp x10, x11, [sp, 80]
    stp x12, x13, [sp, 96]
    stp x14, x15, [sp, 112]
    mrs x0, nzcv
    stp x0, x30, [sp, 144]
    .cfi_offset x30, -24
.endm

.macro restore_scratch
    ldp x0, x30, [sp, 144]
    .cfi_restore x30
    msr nzcv, x0
    ldp x0, x1, [sp, 0]
    ldp x2, x3, [sp, 16]
    ldp x4, x5, [sp, 32]
    ldp x6, x7, [sp, 48]
    ldp x8, x9, [sp, 64]
    ldp x10, x11, [sp, 80]
    ldp x12, x13, [sp, 96]
    ldp x14, x15, [sp, 112]
    add sp, sp, 160
    .cfi_def_cfa_offset 16
.endm

/*
 * A stub comes here with the program's x16 and x17 pushed and the address of its moved code in x16. The way back is
 * through the instruction before that, which pops them.
 */
    .p2align 6
function arch_enter
    .cfi_def_cfa_offset 16
    BTI_C
    save_scratch
    str x16, [sp, 128]
    mov x0, sp
    mov x1, x16
    bl probe_enter
    ldr x16, [sp, 128]
    cmp x0, x16
    b.ne 2f
    .cfi_remember_state
    sub x16, x16, 4
    mov x17, x1
    restore_scratch
    cbnz x17, 1f
    br x16
1:  mov x30, x17
    .cfi_def_cfa_offset 0       /* the thunk's rule accounts for the rest */
    br x30
    .cfi_restore_state
2:  mov x16, x0                 /* a hook's replacement, which is an ordinary function */
    restore_scratch
    add sp, sp, 16
    .cfi_def_cfa_offset 0
    br x16
end arch_enter

/* A wrapped function's stub comes here with its struct wrapped in x16. */
    .p2align 5
function arch_wrap
    BTI_C
    stp x0, x1, [sp, -80]!
    .cfi_def_cfa_offset 80
    stp x2, x3, [sp, 16]
    stp x4, x5, [sp, 32]
    stp x6, x7, [sp, 48]
    stp x8, x30, [sp, 64]
    .cfi_offset x30, -8
    mov x0, sp
    mov x1, x16
    ldr x16, [x16]
    blr x16
    ldr x30, [sp, 72]
    .cfi_restore x30
    add sp, sp, 80
    .cfi_def_cfa_offset 0
    ret
end arch_wrap

/* From the words at x1. */
.macro load_arguments
    ldp x2, x3, [x1, 16]
    ldp x4, x5, [x1, 32]
    ldp x6, x7, [x1, 48]
    ldp x0, x1, [x1]
.endm

    .p2align 5
function arch_call_with_8
    BTI_C
    mov x16, x0
    ldr x8, [x1, 64]
    load_arguments
    br x16
end arch_call_with_8

    .p2align 5
function arch_call_with_16
    BTI_C
    open_frame
    .irp offset, 128, 112, 96, 80
    ldp x2, x3, [x1, \offset]
    stp x2, x3, [sp, -16]!
    .endr
    bl arch_call_with_8
    close_frame
    ret
end arch_call_with_16

    .p2align 5
function arch_call_with_many
    BTI_C
    open_frame
    mov w2, w2
    subs x3, x2, 8
    b.ls 2f
    add x4, x3, 1               /* keeps the stack aligned */
    and x4, x4, -2
    sub sp, sp, x4, lsl 3
1:  sub x2, x2, 1
    ldr x4, [x1, x2, lsl 3]
    subs x3, x3, 1
    str x4, [sp, x3, lsl 3]
    b.ne 1b
2:  mov x16, x0
    load_arguments
    blr x16
    close_frame
    ret
end arch_call_with_many

    .p2align 6
function arch_trial_bare
    BTI_C
    ret
end arch_trial_bare

/* The instructions of a stub, at the same offsets. Unlike a stub, this is in code that may need landing pads. */
    .p2align 6
function arch_trial_probed
    BTI_C
    b 1f
    .p2align 7
    nop
1:  nop
    stp x16, x17, [sp, -16]!
    adrp x16, trial_alive
    ldr x16, [x16, :lo12:trial_alive]
    tbz x16, 63, 3f
    mrs x17, tpidr_el0
    adrp x16, trial_base
    nop
    ldr x17, [x16, :lo12:trial_base]
    tbz x17, 63, 3f
    adrp x16, arch_trial_control
    ldr x16, [x16, :lo12:arch_trial_control]
    tbz x16, 63, 3f
    add x16, x16, x17
    adrp x17, arch_host
    b 4f
    BTI_JC
2:  ldp x16, x17, [sp], 16
    b arch_trial_bare
3:  adr x16, 2b
    b arch_enter
4:  ldr x17, [x17, :lo12:arch_host + 8]
    cbz x17, 2b
    .inst 0xf831021f            /* stadd x17, [x16] */
    ldp x16, x17, [sp], 16
    b arch_trial_bare
end arch_trial_probed

    .p2align 6
function arch_method_thunks
    .set index, 0
    .rept 32768
    BTI_C
    mov w2, index
    b method_enter
    .set index, index + 1
    .endr
end arch_method_thunks
    .hidden method_enter

/*
 * A thunk is entered with its own address in x30, a stub's `ldp` in x16, and the program's x16 and x17 pushed. So x30
 * always points into the thunk, at byte 0 before the call and at byte 8 from then on, and one unwind rule serves all:
 *
 *   return address   saved at arch_thunk_returns[i]. The `b` tells how far the thunk is from arch_leave, and so i
 *   caller's sp      sp, plus 16 before the call
 *   CFA              the same plus 4, or libgcc would take the thunk, which has no stack of its own, for its caller
 *
 * x30 is as the callee saved it, and may have a signature in its top 16 bits. LLVM's unwinder does not restore x30.
 */
#define CALLER_SP 0x8f, 0, 0x8e, 0, 0x20, 0x38, 0x1a, 0x31, 0x24, 0x22 /* breg31(0) + ((~breg30(0) & 8) << 1) */
#define LAST_WORD 0x8e, 0, 0x40, 0x24, 0x40, 0x25, 0x09, 0xf0, 0x1a, 0x23, 12 /* (breg30(0) << 16 >> 16 & -16) + 12 */
#define DISTANCE 0x12, 0x94, 4, 0x0c, 0xff, 0xff, 0xff, 0x03, 0x1a, 0x32, 0x24 /* dup deref_size(4) & 0x3ffffff << 2 */
#define TABLE_END 0x16, 0x14, 0x22, 0x40, 0x1c, 0x12, 0x94, 4, 0x22 /* swap over plus - 16; dup deref_size(4) plus */
#define SLOT 0x16, 0x23, 12, 0x31, 0x25, 0x1c /* swap + 12 >> 1; minus */

.macro thunks count, bias
    .cfi_escape 0x0f, 12, CALLER_SP, 0x23, \bias
    .cfi_escape 0x16, 31, 10, CALLER_SP
    .cfi_escape 0x10, 30, 37, LAST_WORD, DISTANCE, TABLE_END, SLOT
    .rept \count
    BTI_J
    blr x16
    adr x30, .                  /* a function may return through another register */
    b .Lleave
    .endr
.endm

/* The first few return from signal handlers. libgcc takes their CFA for the place of the kernel's frame. */
    .p2align 12
function arch_thunks
    thunks 8, 0
    .cfi_endproc
    .cfi_startproc
    thunks (65536 - 8), 4
end arch_thunks

    .long arch_thunk_returns + 8 * 65537 - .
    .long 0, 0, 0

/* Until it has the true return address, this looks like a call from the thunk. */
function arch_leave
.Lleave:
    stp x16, x17, [sp, -16]!
    .cfi_def_cfa_offset 16
    save_scratch
    adrp x0, arch_thunks        /* they start a page */
    adrp x1, arch_thunk_returns
    add x1, x1, :lo12:arch_thunk_returns
    sub x0, x30, x0
    lsr x0, x0, 4
    ldr x0, [x1, x0, lsl 3]
    str x0, [sp, 152]
    mov x0, sp
    bl probe_leave
    restore_scratch
    ldp x16, x17, [sp], 16
    .cfi_def_cfa_offset 0
    ret
end arch_leave

    .data
    .p2align 3
trial_alive:
    .quad -1
trial_base:
    .quad trial_count + (1 << 63)
trial_count:
    .quad 0
