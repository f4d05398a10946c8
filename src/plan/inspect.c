#include "plan/inspect.h"

#include "plan/hints.h"
#include "plan/image_private.h"
#include "plan/lines.h"
#include "plan/unwind.h"

/* Each part is made when it is first needed. */
struct inspector {
    const struct image *image;
    struct hints *hints;
    struct lines *lines;
    struct unwinder *unwinder;
};

struct inspector *inspector_new(const struct image *image)
{
    struct inspector *inspector = g_new0(struct inspector, 1);
    inspector->image = image;
    return inspector;
}

void inspector_free(struct inspector *inspector)
{
    if (!inspector)
        return;
    hints_free(inspector->hints);
    lines_free(inspector->lines);
    unwinder_free(inspector->unwinder);
    g_free(inspector);
}

char *inspector_hint(struct inspector *inspector, uint32_t function)
{
    if (!elf_file_is_intact(image_file(inspector->image)))
        return NULL;
    if (!inspector->hints)
        inspector->hints = hints_new(inspector->image);
    return hints_describe(inspector->hints, function);
}

static struct lines *lines_of(struct inspector *inspector)
{
    if (!inspector->lines)
        inspector->lines = lines_new(image_file(inspector->image));
    return inspector->lines;
}

uint64_t inspector_line_cost(struct inspector *inspector)
{
    return lines_cost_bytes(lines_of(inspector));
}

bool inspector_line(struct inspector *inspector, uint64_t address, const char **file, unsigned *line)
{
    return lines_find(lines_of(inspector), address, file, line);
}

void inspector_forget_lines(struct inspector *inspector)
{
    g_clear_pointer(&inspector->lines, lines_free);
}

bool inspector_unwind(struct inspector *inspector, uint64_t address, const struct unwind_stack *stack,
                      struct unwind_frame *frame)
{
    if (!inspector->unwinder)
        inspector->unwinder = unwinder_new(inspector->image);
    return unwinder_step(inspector->unwinder, address, stack, frame);
}
