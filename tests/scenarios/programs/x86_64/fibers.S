/* The context switch of fibers.c. */
#include "../assembly.inc"

/* void hop(void **from, void *to) */
function hop
    .irp register, rbp, rbx, r12, r13, r14, r15
    push %\register
    .endr
    mov %rsp, (%rdi)
    mov %rsi, %rsp
    .irp register, r15, r14, r13, r12, rbx, rbp
    pop %\register
    .endr
    ret
end hop
