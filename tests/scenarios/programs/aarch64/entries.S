/* The functions of entries.c. Each is long f(long n), and does something awkward in its first instruction or two. */
#include "../assembly.inc"

function loops_to_entry
1:  subs x0, x0, 2
    b.gt 1b
    ret
end loops_to_entry

function loops_after_patch
    mov x1, 0
1:  add x1, x1, x0
    subs x0, x0, 1
    b.gt 1b
    mov x0, x1
    ret
end loops_after_patch

function loops_after_landing_pad
    bti c
1:  subs x0, x0, 2
    b.gt 1b
    ret
end loops_after_landing_pad

/* As GCC writes a switch. */
.macro switch name, first_case
function \name
1:  subs x0, x0, 1
    cset w1, le
    cmp w1, 1
    b.hi 3f
    adrp x2, 4f
    add x2, x2, :lo12:4f
    ldrb w2, [x2, w1, uxtw]
    adr x3, 2f
    add x2, x3, w2, sxtb 2
    br x2
2:  add x0, x0, 50
3:  ret
end \name
    .section .rodata
4:  .byte (\first_case - 2b) / 4, (3b - 2b) / 4
    .text
.endm
    switch table_leads_to_entry, 1b
    switch switches, 2b

function only_returns
    ret
end only_returns

packed_function falls_through
    add x0, x0, 1
end falls_through

packed_function fallen_into
    add x0, x0, 2000
    ret
end fallen_into

function takes_address
    adr x1, .Lnumbers
    ldr x1, [x1]
    add x0, x0, x1
    ret
end takes_address

function takes_page
    adrp x1, .Lnumbers
    ldr x1, [x1, :lo12:.Lnumbers]
    add x0, x0, x1
    ret
end takes_page

.macro loader name, load, move=nop
function \name
    \load, .Lnumbers
    \move
    add x0, x0, x1
    ret
end \name
.endm
    loader loads_64_bits, "ldr x1"
    loader loads_32_bits, "ldr w1"
    loader loads_signed, "ldrsw x1"
    loader loads_float, "ldr s1", "fmov x1, d1"
    loader loads_double, "ldr d1", "fmov x1, d1"
    loader loads_vector, "ldr q1", "fmov x1, v1.d[1]"
    loader prefetches, "prfm pldl1keep", "mov x1, 4"

function branches_on_zero
    cbz x0, 1f
    add x0, x0, 5
    ret
1:  mov x0, -1
    ret
end branches_on_zero

function branches_on_bit
    tbnz x0, 1, 1f
    add x0, x0, 6
    ret
1:  mov x0, -2
    ret
end branches_on_bit

function jumps_at_once
    b jumped_to
end jumps_at_once

function jumped_to
    add x0, x0, 3000
    ret
end jumped_to

function starts_with_landing_pad
    bti c
    add x0, x0, 7
    ret
end starts_with_landing_pad

.macro signer name, key, instruction:vararg
function \name
    paci\key\()sp
    .cfi_negate_ra_state
    \instruction
    add x0, x0, x1
    auti\key\()sp
    .cfi_negate_ra_state
    ret
end \name
.endm
    signer signs, a, mov x1, 8
    signer signs_with_other_key, b, mov x1, 9
    signer signs_and_loads, a, ldr x1, .Lnumbers

function reads_own_address
    adr x0, .
    adr x1, reads_own_address
    sub x0, x0, x1
    ret
end reads_own_address

/* As glibc's rawmemchr does. No planner can know that the next function leads here, with its thunk. */
function returns_through_another
    mov x15, x30
    mov x30, 0
    add x0, x0, 10
    ret x15
end returns_through_another

function jumps_through_pointer
    adrp x16, .Lpointer
    ldr x16, [x16, :lo12:.Lpointer]
    br x16
end jumps_through_pointer

/* Constants among the code, as hand-written libraries have. */
    .p2align 4
.Lnumbers:
    .quad 0x180000077, 99

    .data
    .p2align 3
.Lpointer:
    .quad returns_through_another
