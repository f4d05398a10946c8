/* Carrying out patch orders, and finding one's way back from a control word to its function. */
#ifndef SONDE_AGENT_CORE_MODULES_H
#define SONDE_AGENT_CORE_MODULES_H

#include "agent/core/agent.h"
#include "shm/protocol.h"

struct module;

/*
 * Patches the module loaded at BIAS, whose dynamic section is at DYNAMIC, as ORDER_FD says. None of its code may be
 * running in another thread. MEMORY_FD is the process's memory file, or -1. Returns NULL if nothing was patched.
 */
struct module *module_patch(uintptr_t bias, uintptr_t dynamic, const struct reply *reply, int order_fd, int memory_fd);

/* Gives back the stubs of a module that has been unloaded. Accepts NULL. */
void module_release(struct module *module);

/* Hooks the empty function at ENTRY, in code that has PROTECTION. */
bool modules_hook_empty_function(uintptr_t entry, uint32_t protection, unsigned hook);

/* In a forked child: replaces all control words by those of the memory file FD, or by private ones for -1. */
void modules_restart(int fd);

/* A new slot, or 0 if there is none left. */
uint16_t slot_new(uint16_t module, uint32_t site);

/* Gives a function its slot at its first call. Returns the control word as it then is. */
uint64_t modules_give_slot(uint64_t *control);

bool modules_slot_is_wrapped(uint16_t slot);

/* Whether ADDRESS is in a module that has probes and no wrappers, and so is neither MPI's nor one of its plugins. */
bool modules_is_program(uintptr_t address);

/* The control word of a slot's function, or NULL if it is no longer loaded. */
uint64_t *modules_control_of(struct slot slot);

/* Whether PC is in a stub, and then where the program would be without it. */
bool modules_find_origin(uintptr_t pc, struct origin *origin);

/* A number that all addresses within one patched function share, and no others. 0 if ADDRESS is in none for sure. */
uint32_t modules_function_key(uintptr_t address);

/* Restores a function's original bytes, or failing that has its stub pass calls through. */
void modules_remove_patch(uint64_t *control);

/* The order of the patched module whose code holds ADDRESS, with its BIAS; or NULL. */
const struct order *modules_order_at(uintptr_t address, uintptr_t *bias);
uintptr_t modules_bias(uint32_t number);

#endif
