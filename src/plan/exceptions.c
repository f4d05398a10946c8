/* Which unwinder a file holds, for exceptions and backtraces. One that was linked in statically may have no names. */
#include "plan/plan.h"

#include <string.h>

static bool defines(const struct plan *plan, const char *name, bool must_be_exported)
{
    size_t length = strlen(name);
    for (unsigned i = 0; i < plan->symbols->len; i++) {
        const struct symbol *symbol = &g_array_index(plan->symbols, struct symbol, i);
        if ((symbol->is_exported || !must_be_exported) && symbol->length == length &&
            memcmp(symbol->name, name, length) == 0)
            return true;
    }
    return false;
}

static bool imports(const struct plan *plan, const char *prefix)
{
    for (unsigned i = 0; i < plan->imports->len; i++) {
        const struct import *import = &g_array_index(plan->imports, struct import, i);
        if (import->definition == 0 && g_str_has_prefix(import->name, prefix))
            return true;
    }
    return false;
}

/* The format with which LLVM's says why it aborts, which no build for Linux leaves out. */
static bool has_llvm_message(const struct elf_file *file)
{
    static const char name[] = "libunwind", rest[] = ": %s ";
    g_autofree char *message = g_strconcat(name, rest, NULL); /* in one piece, sonde would find it in itself */
    size_t size;
    const void *constants = elf_file_items(file, elf_file_section_named(file, ".rodata"), 1, &size);
    return size > 0 && memmem(constants, size, message, strlen(message)) != NULL;
}

static enum image_unwinder exported_unwinder(const struct plan *plan)
{
    if (!defines(plan, "_Unwind_RaiseException", true))
        return UNWINDER_NONE;
    /* LLVM's can be built to export all of libgcc's names. */
    if (defines(plan, "unw_step", true) || has_llvm_message(plan->file))
        return UNWINDER_LLVM;
    return defines(plan, "__register_frame_table", true) ? UNWINDER_GCC : UNWINDER_NONGNU;
}

static enum image_unwinder hidden_unwinder(const struct plan *plan)
{
    if (plan->file->section_count == 0)
        return UNWINDER_UNKNOWN;
    /* Every unwinder asks the loader where the tables are. */
    if (!imports(plan, "dl_iterate_phdr") && !imports(plan, "_dl_find_object"))
        return UNWINDER_NONE;
    if (has_llvm_message(plan->file))
        return UNWINDER_LLVM;
    if (defines(plan, "uw_frame_state_for", false) || defines(plan, "_Unwind_RaiseException_Phase2", false))
        return UNWINDER_GCC;
    if (defines(plan, "_Unwind_RaiseException", false))
        return UNWINDER_NONGNU;
    bool has_handlers = elf_file_section_named(plan->file, ".gcc_except_table") != NULL;
    if (!has_handlers || imports(plan, "_Unwind_"))
        return UNWINDER_NONE;
    /* Up to 1.6, the nongnu libunwind checks addresses with the first two, and blocks signals while it holds a lock. */
    bool is_nongnu = imports(plan, "mincore") && imports(plan, "msync") && imports(plan, "sigfillset");
    return is_nongnu ? UNWINDER_NONGNU : UNWINDER_UNKNOWN;
}

void plan_find_unwinder(struct plan *plan)
{
    plan->unwinder = exported_unwinder(plan);
    plan->hidden_unwinder = plan->unwinder == UNWINDER_NONE ? hidden_unwinder(plan) : UNWINDER_NONE;
}
