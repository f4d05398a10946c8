/*
 * What is looked up only for the few functions that turn out to matter: hints for unnamed code, source lines, and
 * unwind rules. An inspector reads the image's file on demand (the image keeps it open, so it may have been deleted
 * since), remembers its answers, and belongs to one thread.
 */
#ifndef SONDE_PLAN_INSPECT_H
#define SONDE_PLAN_INSPECT_H

#include "plan/image.h"

struct inspector;

/* Cheap: nothing is read until it is asked for. IMAGE must outlive the inspector. */
struct inspector *inspector_new(const struct image *image);
void inspector_free(struct inspector *inspector);

/*
 * What an unnamed function seems to be, from the routine and source names in its strings and the imports that it
 * calls, most telling first and in about 70 characters: `"h_psi" in h_psi.f90; calls zgemm_`. NULL if nothing tells.
 * The caller frees it.
 */
char *inspector_hint(struct inspector *inspector, uint32_t function);

/* The bytes of compressed debug data that the first inspector_line() would have to inflate; 0 if none. */
uint64_t inspector_line_cost(struct inspector *inspector);

/* The source line of ADDRESS. False without DWARF. *FILE belongs to the inspector. */
bool inspector_line(struct inspector *inspector, uint64_t address, const char **file, unsigned *line);

/* Frees what was read for lines, and with it every FILE so far. The next inspector_line() has the cost again. */
void inspector_forget_lines(struct inspector *inspector);

/* The registers that unwinding needs. `pc` is an address in the process, not in the file. */
struct unwind_frame {
    uint64_t pc, sp, fp;
    uint64_t link; /* the link register, where there is one and the frame is the innermost; else 0 */
};

/* A copy of the top of a thread's stack. */
struct unwind_stack {
    uint64_t address;
    const uint8_t *bytes;
    uint64_t size;
};

/*
 * Replaces FRAME by its caller's. ADDRESS is the frame's pc in the file, less 1 if that is a return address. False if
 * there is no rule, the frame is the outermost, or the answer lies outside STACK.
 */
bool inspector_unwind(struct inspector *inspector, uint64_t address, const struct unwind_stack *stack,
                      struct unwind_frame *frame);

#endif
