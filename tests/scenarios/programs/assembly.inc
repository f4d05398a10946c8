/* What the assembly files share. */

/* Starts a function right where the last one ended. */
.macro packed_function name
    .globl \name
    .type \name, %function
\name:
    .cfi_startproc
.endm

.macro function name
    .p2align 4
    packed_function \name
.endm

.macro end name
    .cfi_endproc
    .size \name, . - \name
.endm

    .section .note.GNU-stack, "", %progbits
    .text
