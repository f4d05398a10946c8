/* What the assembly files share. */

/* The hints are no-ops on processors without the feature, and assemblers without it know them only by number. */
#define BTI_C hint 34
#define BTI_J hint 36
#define BTI_JC hint 38

.macro function name
    .globl \name
    .hidden \name
    .type \name, %function
\name:
    .cfi_startproc
.endm

.macro end name
    .cfi_endproc
    .size \name, . - \name
.endm

.macro open_frame
    stp x29, x30, [sp, -16]!
    .cfi_def_cfa_offset 16
    .cfi_offset x29, -16
    .cfi_offset x30, -8
    mov x29, sp
    .cfi_def_cfa_register x29
.endm

.macro close_frame
    mov sp, x29
    ldp x29, x30, [sp], 16
    .cfi_def_cfa sp, 0
    .cfi_restore x29
    .cfi_restore x30
.endm

/* Says that this code has landing pads (BTI) and suits signed return addresses (PAC). */
    .section .note.gnu.property, "a"
    .p2align 3
    .long 4, 16, 5
    .asciz "GNU"
    .long 0xc0000000, 4, 3, 0

    .section .note.GNU-stack, "", %progbits
    .text
