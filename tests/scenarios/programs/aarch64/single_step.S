/* What single_step.c calls: an entry of each kind of moved code. Each is unsigned long f(unsigned long). */
#include "../assembly.inc"

function signs_and_calls
    paciasp
    .cfi_negate_ra_state
    stp x29, x30, [sp, -16]!
    .cfi_def_cfa_offset 16
    .cfi_offset x29, -16
    .cfi_offset x30, -8
    bl loads_constant
    ldp x29, x30, [sp], 16
    .cfi_def_cfa_offset 0
    .cfi_restore x29
    .cfi_restore x30
    autiasp
    .cfi_negate_ra_state
    b branches
end signs_and_calls

function loads_constant
    ldr d1, 1f
    fmov x1, d1
    add x0, x0, x1
    ret
end loads_constant

function branches
    bti c
    tbz x0, 0, 2f
    add x0, x0, 2
2:  ret
end branches

    .p2align 3
1:  .quad 3
