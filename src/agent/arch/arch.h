/*
 * All that the agent needs from a processor architecture. Each has a folder with a machine.h, which defines
 * `struct registers`, `struct arch_save_area`, `struct arch_rule`, and the constants and inline functions listed here,
 * and with the code behind the rest.
 *
 *   ARCH_PAGE_BYTES, ARCH_PROTECTIONS        the kernel's page, and the PROT_* that it accepts; they may be variables
 *   ARCH_REACH_BYTES, ARCH_SEARCH_STEP_BYTES of a patch's jump, and the stride of a search for memory within it
 *   ARCH_VENEER_REACH_BYTES                  of a veneer, or 0 if there are none
 *   ARCH_TRIAL_CALLS                         how many calls it takes to measure a probe with this clock
 *   ARCH_HAS_LINK_REGISTER                   whether a callee keeps its return address anywhere in its frame
 *   ARCH_FIRST_THUNK                         those from 1 up to it are for where arch_is_signal_return(address)
 *
 *   arch_syscall(number, a, b, c, d, e, f)   a system call; failure is -errno
 *   arch_argument(registers, index)          an integer or pointer argument, at a function's entry
 *   arch_result(registers)                   its integer or pointer result, at its return
 *   arch_return_address(registers), arch_set_return_address(registers, address)
 *   arch_frame_address(registers)            the same at a call's entry and return; lower for deeper calls
 *   arch_jump_frame_address(buffer)          that of a call from the function that filled glibc's jmp_buf
 *   arch_frame_return_address(address)       the return address that is saved there, without a signature
 *   arch_is_like_mapping(word)               whether it looks like an address of those that the kernel chooses
 *   arch_increment(counter)                  adds 1 in a way that a signal can't split; it need not be atomic
 *   arch_prefetch_for_writing(place)         a hint
 *   arch_stub_control(resume)                the control word of the stub whose moved code starts at RESUME
 *   arch_argument_word(index)                where a wrapper's words have that argument; arch_word_argument() is its
 *                                            inverse, and ARCH_RETURN_WORD has the return address
 *   arch_call_with(code, words, count)       calls CODE with the first COUNT arguments in a wrapper's WORDS
 *   arch_code_written(code, bytes)           has the processors see new instructions
 *   arch_copy_ints(to, from, bytes)          a quick copy of a multiple of 4 bytes, where no vector register is live
 */
#ifndef SONDE_AGENT_ARCH_ARCH_H
#define SONDE_AGENT_ARCH_ARCH_H

#include "shm/blocks.h"
#include "shm/tuning.h"

#include "machine.h"

#include <stdbool.h>

/* What a stub's slow path does next: go to `target`, and unless `thunk` is 0, have it return through that. */
struct continuation {
    uintptr_t target, thunk;
};

/* The architecture's entry code calls these two, with every register of the program saved. */
struct continuation probe_enter(struct registers *registers, uintptr_t resume);
void probe_leave(const struct registers *registers);

/*
 * Return thunks. Thunk i calls its target, then probe_leave(), then returns to arch_thunk_returns[i]. It has no other
 * state, so it is right whatever happens to the stack in between, and unwinders see through it.
 */
extern const uint8_t arch_thunks[THUNKS_MAX][THUNK_BYTES] __attribute__((visibility("hidden")));
extern uintptr_t arch_thunk_returns[THUNKS_MAX] __attribute__((visibility("hidden")));

/* Method thunk i goes on to method_enter(), with its own two arguments and i. */
extern const uint8_t arch_method_thunks[METHODS_MAX][METHOD_THUNK_BYTES] __attribute__((visibility("hidden")));
void method_enter(void *message, void *object, uint32_t number);

/* Unwinders disagree about a frame that takes no stack. Says whether the thunks' rules must suit libgcc's. */
void arch_thunks_suit_libgcc(bool libgcc);

/* Whether return addresses are checked in a way that moved calls or thunks would violate, as by a shadow stack. */
bool arch_has_shadow_stack(void);

/* Calls CODE with COUNT integer ARGUMENTS, however many. At least ARCH_REGISTER_ARGUMENTS of them must be readable. */
void arch_call_with_many(const void *code, const uint64_t *arguments, uint32_t count);

/* Call once, before arch_call_preserving(). */
void arch_prepare(void);

/* Calls code that may use vector registers, and keeps the program's in AREA, which is zeroed at first, meanwhile. */
void arch_call_preserving(void (*function)(void), struct arch_save_area *area);

/* What all stubs of a module refer to. */
struct stub_context {
    const uint64_t *alive;        /* all ones; the kernel zeroes it in a forked child */
    const uint64_t *counter_base; /* the calling thread's instance of the thread-local word */
    const uint8_t *gate;          /* see arch_gate_write() */
    uint8_t *veneer;              /* NULL, or where the stub at hand has one: see arch_veneer_bytes() */
};

/* Writes the ARCH_GATE_BYTES that lead from a module's stubs to the agent, which may be out of their reach. */
void arch_gate_write(uint8_t *gate);

/* How many bytes SITE needs outside its stub. */
uint32_t arch_stub_annex_bytes(const struct order_site *site);

/* How many it needs near its function if its stub is out of reach: a jump there, and the moved code. 0 if it can't. */
uint32_t arch_veneer_bytes(const struct order_site *site);

/* Writes the stub for the function at ENTRY. False if something that the moved CODE refers to is out of reach. */
bool arch_stub_write(uint8_t *stub, uint8_t *annex, const struct stub_context *context, const uint64_t *control,
                     const uint8_t *entry, const struct order_site *site, const uint8_t *code);

/* Has STUB go on to the wrapper that WRAPPED begins with, instead of to its moved code, which is in the annex. */
void arch_stub_wrap(uint8_t *stub, const void *wrapped, const struct stub_context *context);

/*
 * Has the STUB of a wrapped FUNCTION go through a guard first, which is written into the GUARD_BYTES at PLACE and moves
 * no stack pointer. HOME is the calling thread's instance of the tuner's thread-local word. It may do nothing.
 */
void arch_stub_guard(uint8_t *stub, uint8_t *place, const struct tuned_function *function, void *const *home);

/* Sends the PLACE of a site's patch to its STUB, or its veneer. No thread may be running the function. */
void arch_patch(uint8_t *place, const uint8_t *stub);

bool arch_is_patched(const uint8_t *place, const uint8_t *stub);

/* Whether arch_unpatch() is safe while other threads run the function. */
bool arch_can_unpatch(const uint8_t *place);
void arch_unpatch(uint8_t *place, const uint8_t *original);

/* Makes STUB go straight on to the moved code, which is safe under running threads. */
void arch_stub_bypass(uint8_t *stub);

/* Where a thread in a stub would be without it: at `address`, with `stack_bytes` less on its stack. */
struct origin {
    uintptr_t address;
    uint32_t stack_bytes;
};

/* For a PC in STUB or its ANNEX, which arch_stub_write() has written. False where that is not known. */
bool arch_stub_origin(uintptr_t pc, const uint8_t *stub, const uint8_t *annex, const uint8_t *entry,
                      const struct order_site *site, const uint8_t *code, struct origin *origin);
bool arch_veneer_origin(uint32_t offset, const uint8_t *entry, const struct order_site *site, const uint8_t *code,
                        struct origin *origin);
struct origin arch_gate_origin(uint32_t offset);

/* A DWARF frame description, in RULE, that unwinds a frame to ORIGIN as though a signal had come there. */
const void *arch_rule_write(struct arch_rule *rule, struct origin origin);

/* Describes the loader's empty debugger function as a site, with its moved code. False if it looks otherwise. */
bool arch_describe_empty_function(const uint8_t *entry, struct order_site *site, const uint8_t **code);

/* How the code of the loader, which begins at BASE, is protected. */
uint32_t arch_loader_protection(uintptr_t base);

/* An empty function, bare and behind a stub that obeys arch_trial_control, by which probe costs are measured. */
void arch_trial_bare(void);
void arch_trial_probed(void);
extern uint64_t arch_trial_control __attribute__((visibility("hidden")));

#endif
