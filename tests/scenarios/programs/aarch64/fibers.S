/* The context switch of fibers.c. */
#include "../assembly.inc"

#define SAVED 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30

/* void hop(void **from, void *to) */
function hop
    sub sp, sp, 96
    .irp n, SAVED
    str x\n, [sp, 8 * (\n - 19)]
    .endr
    mov x2, sp
    str x2, [x0]
    mov sp, x1
    .irp n, SAVED
    ldr x\n, [sp, 8 * (\n - 19)]
    .endr
    add sp, sp, 96
    ret
end hop
