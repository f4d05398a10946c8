/* The functions of entries.c. Each is long f(long n), and does something awkward within its first five bytes. */
#include "../assembly.inc"

function loops_to_entry
1:  sub $2, %rdi
    jg 1b
    mov %rdi, %rax
    ret
end loops_to_entry

function loops_into_patch
    xor %eax, %eax
1:  add %rdi, %rax
    dec %rdi
    jg 1b
    ret
end loops_into_patch

function loops_from_afar
    xor %eax, %eax
1:  add %rdi, %rax
    .fill 300, 1, 0x90
    dec %rdi
    jg 1b
    ret
end loops_from_afar

function entered_sideways
    xor %eax, %eax
.Lside_entry:
    add %rdi, %rax
    add %rdi, %rax
    ret
end entered_sideways

function enters_sideways
    mov $100, %eax
    jmp .Lside_entry
end enters_sideways

function table_leads_into_patch
    xor %eax, %eax
.Lagain:
    add $3, %rax
    dec %rdi
    setle %cl
    movzbl %cl, %ecx
    lea .Ltable(%rip), %rdx
    movslq (%rdx, %rcx, 4), %rcx
    add %rdx, %rcx
    jmp *%rcx
.Ldone:
    ret
end table_leads_into_patch

    .section .rodata
    .p2align 2
.Ltable:
    .long .Lagain - .Ltable, .Ldone - .Ltable
    .text

function tiny
    mov %edi, %eax
    ret
end tiny

packed_function tiny_neighbour
    lea 1(%rdi), %eax
    ret
end tiny_neighbour

packed_function after_tiny
    lea 1000(%rdi), %rax
    ret
end after_tiny

function falls_through
    inc %rdi
end falls_through

packed_function fallen_into
    lea 2000(%rdi), %rax
    ret
end fallen_into

function reads_relative
    mov .Lnumber(%rip), %rax
    add %rdi, %rax
    ret
end reads_relative

/* The displacement is followed by an immediate. */
function compares_relative
    cmpq $77, .Lnumber(%rip)
    sete %al
    movzbl %al, %eax
    ret
end compares_relative

function branches_at_once
    test %edi, %edi
    je 1f
    lea 5(%rdi), %rax
    ret
1:  mov $-1, %rax
    ret
end branches_at_once

/* jrcxz has no long form. */
function branches_short_only
    mov %edi, %ecx
    jrcxz 1f
    lea 6(%rdi), %rax
    ret
1:  mov $-2, %rax
    ret
end branches_short_only

function jumps_at_once
    {disp32} jmp jumped_to
end jumps_at_once

function jumped_to
    lea 3000(%rdi), %rax
    ret
end jumped_to

function starts_with_endbr
    endbr64
    lea 7(%rdi), %rax
    ret
end starts_with_endbr

function reads_own_address
    call 1f
1:  pop %rax
    lea reads_own_address(%rip), %rdx
    sub %rdx, %rax
    ret
end reads_own_address

function uses_red_zone
    mov %rdi, -8(%rsp)
    mov %rdi, -128(%rsp)
    mov -8(%rsp), %rax
    add -128(%rsp), %rax
    ret
end uses_red_zone

/* Constants among the code, as hand-written libraries have. */
    .p2align 4
.Lnumber:
    .quad 77
