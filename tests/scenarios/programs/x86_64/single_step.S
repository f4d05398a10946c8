/* The trap flag, for single_step.c. */
#include "../assembly.inc"

.macro flag_function name, instruction, mask
function \name
    pushfq
    .cfi_adjust_cfa_offset 8
    \instruction $\mask, (%rsp)
    popfq
    .cfi_adjust_cfa_offset -8
    ret
end \name
.endm

flag_function set_trap_flag, orq, 0x100
flag_function clear_trap_flag, andq, ~0x100
