/*
 * All that the planner needs to know about an instruction set. Each architecture implements it in a folder of its
 * own; nothing outside those folders looks at an instruction's bytes. Registers go by their DWARF numbers.
 */
#ifndef SONDE_PLAN_ARCH_H
#define SONDE_PLAN_ARCH_H

#include "plan/image.h"

#include <stddef.h>

enum {
    ARCH_REGISTERS = 32,
    ARCH_NO_REGISTER = 0xff,
    ARCH_ARGUMENTS_MAX = 8
};

struct arch {
    const char *name;
    uint16_t elf_machine;
    uint8_t sp, fp;
    uint8_t arguments[ARCH_ARGUMENTS_MAX]; /* the integer argument registers, in order */
    uint8_t argument_count;
    uint32_t preserved_registers; /* a bit for each that a callee must preserve */
    int32_t entry_depth;          /* the CFA less the stack pointer, at a function's entry */
    int32_t return_slot;          /* where the return address then is, from the CFA */
    int32_t frame_return_slot;    /* where a frame record has it, from the frame pointer */
    bool has_link_register;       /* at an entry the return address is there instead */
    uint64_t signature_bits;      /* of a return address, which are not part of the address */
    uint32_t plt_stub_bytes;      /* 0 if that varies */
    /* The loader adds this protection to the code of a file that has bit 0 of this GNU property. */
    uint32_t guard_property, guard_protection;
    uint32_t relocation_relative, relocation_indirect, relocation_absolute, relocation_got, relocation_plt;
};

extern const struct arch arch;

enum instruction_flow {
    FLOW_NEXT,
    FLOW_NOP,
    FLOW_FILLER, /* a trap that linkers pad with */
    FLOW_STOP,   /* any other trap */
    FLOW_RETURN,
    FLOW_JUMP, /* this and the next two go to `target` */
    FLOW_BRANCH,
    FLOW_CALL,
    FLOW_JUMP_INDIRECT,
    FLOW_CALL_INDIRECT,
};

enum instruction_operand {
    OPERAND_NONE,
    OPERAND_ADDRESS, /* computes the address `target` into `reg` */
    OPERAND_MEMORY,  /* reads or writes `target` */
    OPERAND_TABLE,   /* indexes an array at the absolute address `target` */
    OPERAND_VALUE,   /* puts the constant `target` into `reg`, or into memory */
    OPERAND_COPY,    /* copies the register `target` into `reg` */
};

enum instruction_stack {
    STACK_UNCHANGED,
    STACK_ADJUST,        /* sp += stack_delta */
    STACK_UNKNOWN,       /* sp moves within its stack, by an amount known only at run time */
    STACK_TO_REGISTER,   /* stack_register = sp + stack_delta */
    STACK_FROM_REGISTER, /* sp = stack_register + stack_delta */
    STACK_FROM_FRAME,    /* sp is loaded through stack_register, which may point to the frame */
    STACK_SWITCH,        /* sp is loaded from anywhere else */
};

enum instruction_link {
    LINK_UNUSED,
    LINK_SAVED, /* the link register goes to slot_offset from sp, as that is afterwards */
    LINK_READ,  /* in any other way, except to return */
    LINK_WRITTEN,
    LINK_STRIPPED, /* of its signature, which only a return address has */
};

struct instruction {
    uint64_t target;
    int32_t slot_offset;
    int32_t stack_delta;
    uint8_t length;
    uint8_t flow;    /* enum instruction_flow */
    uint8_t operand; /* enum instruction_operand */
    uint8_t reg;
    uint8_t slot_base; /* sp or fp if it uses the memory at slot_offset from it, else ARCH_NO_REGISTER */
    uint8_t stack;     /* enum instruction_stack */
    uint8_t stack_register;
    uint8_t link; /* enum instruction_link */
};

/* Decodes the instruction at CODE, which stands at ADDRESS. False if there is none within SIZE bytes. */
bool arch_decode(const uint8_t *code, size_t size, uint64_t address, struct instruction *instruction);

/* Each entry leads to base + (entry << shift). */
struct jump_table {
    uint64_t address, base; /* `address` is 0 if it is not known */
    uint32_t length;        /* likewise */
    uint8_t entry_bytes, shift;
    bool is_signed;
};

/*
 * Whether the indirect jump at the offset JUMP in CODE, which stands at START, goes through a table of a kind that only
 * the instructions before it explain. Tables of pointers, and of 32-bit distances from themselves, are found anyway.
 */
bool arch_describe_table(const uint8_t *code, uint64_t start, size_t jump, struct jump_table *table);

/* How many bytes at the entry of a function of SIZE bytes must stay where they are, ahead of the patch. */
unsigned arch_patch_offset(const uint8_t *code, size_t size);

/*
 * Fills in SITE, but for its code_offset, and writes the moved code to MOVED. The function at CODE has SIZE bytes,
 * and nothing else starts within ROOM bytes. The caller answers for branches into the patch.
 */
enum image_refusal arch_move_entry(const uint8_t *code, size_t size, size_t room, uint32_t entry,
                                   struct order_site *site, uint8_t moved[ORDER_CODE_MAX]);

enum work {
    WORK_LOADS = 1 << 0,
    WORK_STORES = 1 << 1,
    WORK_FLOATING_POINT = 1 << 2
};

/* The set of enum work that the instructions do, apart from using the stack and constants. It is slow. */
unsigned arch_work(const uint8_t *code, size_t size);

/* If EXPRESSION is how linkers describe a PLT's CFA, the CFA less the stack pointer at ADDRESS; else 0. */
int32_t arch_plt_depth(const uint8_t *expression, size_t size, uint64_t address);

#endif
