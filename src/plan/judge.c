/* Decides from the references between ranges which are true entries, which are fragments, and what each depends on. */
#include "plan/known_names.h"
#include "plan/plan.h"

/* A jump, or a fall, from one range into another. */
struct link {
    uint32_t from, to;
    bool is_to_start;
};

static bool is_jump(enum reference_kind kind)
{
    return kind == REFERENCE_JUMP || kind == REFERENCE_BRANCH || kind == REFERENCE_JUMP_IN_FRAME;
}

static bool is_joined_to_next(const struct plan *plan, uint32_t index)
{
    return index + 1 < plan->range_count && plan->ranges[index].end == plan->ranges[index + 1].start;
}

static void add_link(GArray *links, uint32_t from, uint32_t to, bool is_to_start)
{
    struct link link = {from, to, is_to_start};
    g_array_append_val(links, link);
}

/* The patch of a very short function reaches into the gap after it. */
static void protect_address(struct plan *plan, uint32_t index, uint32_t address)
{
    struct range *range = &plan->ranges[index > 0 && plan->ranges[index].kind == RANGE_GAP ? index - 1 : index];
    if (address != range->start && address - range->start < range->patch_end)
        range->traits |= TRAIT_BRANCH_INTO_PATCH;
}

static void note_import(struct plan *plan, uint32_t from, const struct import *import, bool is_call, GArray *links)
{
    struct range *caller = &plan->ranges[from];
    if (!import || !import->is_from_libc || import->traits & NAME_CALLS_BACK)
        caller->traits |= TRAIT_CALLS_OUT;
    if (!import)
        return;
    if (import->traits & (is_call ? NAME_INSPECTS_CALLER : NAME_USES_RETURN_ADDRESS))
        caller->traits |= TRAIT_USES_RETURN_ADDRESS;
    uint32_t callee = import->definition ? plan_range_at(plan, import->definition) : NO_RANGE;
    if (!is_call && callee != NO_RANGE)
        add_link(links, from, callee, true);
}

static uint32_t traits_of_start(const struct range *from, const struct range *to, enum reference_kind kind)
{
    /* The two parts of a leaf may share its red zone. A jump table makes the cold one's address look taken. */
    bool may_share_red_zone = from != to && from->traits & to->traits & TRAIT_USES_RED_ZONE;
    uint32_t branched_to =
        TRAIT_BRANCHED_TO | (may_share_red_zone && !(to->traits & TRAIT_DECLARED) ? TRAIT_JUMPED_TO_IN_FRAME : 0);
    switch (kind) {
    case REFERENCE_CALL:
        return TRAIT_CALLED;
    case REFERENCE_ADDRESS:
        return TRAIT_ADDRESS_TAKEN;
    case REFERENCE_JUMP:
        return from->traits & to->traits & TRAIT_USES_RED_ZONE ? branched_to : TRAIT_TAIL_CALLED;
    case REFERENCE_BRANCH:
        return from == to ? TRAIT_BRANCH_INTO_PATCH : branched_to;
    case REFERENCE_JUMP_IN_FRAME:
        /* A compiler jumps to the end of a function for what can't happen, and the next may begin there. */
        return from->end == to->start && to->traits & TRAIT_DECLARED ? 0 : TRAIT_JUMPED_TO_IN_FRAME;
    default:
        return TRAIT_NOT_AN_ENTRY;
    }
}

static void note_transfer(struct plan *plan, const struct reference *reference, uint32_t index, GArray *links)
{
    struct range *from = &plan->ranges[reference->from], *to = &plan->ranges[index];
    bool is_call = reference->kind == REFERENCE_CALL, is_to_start = reference->target == to->start;

    if (to->kind == RANGE_PLT) {
        note_import(plan, reference->from, to->import, is_call, links);
        return;
    }
    if (reference->target >= to->code_end && reference->target != from->end)
        to->traits |= TRAIT_RUNS_OFF_END;
    if (is_call) {
        from->traits |= TRAIT_CALLS_OUT | (to->traits & TRAIT_INSPECTS_CALLER ? TRAIT_USES_RETURN_ADDRESS : 0);
    } else if (from != to && reference->target < to->code_end) {
        add_link(links, reference->from, index, is_to_start);
    }
}

static void note_reference(struct plan *plan, const struct reference *reference, GArray *links)
{
    enum reference_kind kind = reference->kind;
    if (kind == REFERENCE_OFFSET_TABLE || kind == REFERENCE_POINTER_TABLE)
        return;
    if (kind == REFERENCE_CALL_SLOT || kind == REFERENCE_JUMP_SLOT) {
        note_import(plan, reference->from, imports_find(plan->imports, reference->target), kind == REFERENCE_CALL_SLOT,
                    links);
        return;
    }
    bool is_transfer = kind == REFERENCE_CALL || is_jump(kind);
    uint32_t index = plan_range_at(plan, reference->target);
    if (index == NO_RANGE) {
        if (is_transfer)
            plan->ranges[reference->from].traits |= TRAIT_CALLS_OUT;
        return;
    }

    struct range *to = &plan->ranges[index];
    protect_address(plan, index, reference->target);
    if (reference->target == to->start)
        to->traits |= traits_of_start(is_transfer ? &plan->ranges[reference->from] : to, to, kind);
    else if (kind == REFERENCE_ADDRESS)
        to->traits |= TRAIT_HAS_LABELS;
    if (is_transfer)
        note_transfer(plan, reference, index, links);
}

static bool may_return(const struct plan *plan, uint32_t address)
{
    uint32_t index = plan_range_at(plan, address);
    if (index == NO_RANGE)
        return false;
    const struct range *callee = &plan->ranges[index];
    if (callee->kind == RANGE_PLT)
        return !callee->import || !(callee->import->traits & NAME_NEVER_RETURNS);
    return callee->traits & (TRAIT_MAY_RETURN | TRAIT_RUNS_OFF_END);
}

static void find_falls(struct plan *plan, GArray *links)
{
    uint32_t source = NO_RANGE; /* the range whose end control is running past */
    for (uint32_t i = 0; i < plan->range_count; i++) {
        struct range *range = &plan->ranges[i];
        if (source != NO_RANGE && range->kind == RANGE_FUNCTION) {
            range->traits |= TRAIT_NOT_AN_ENTRY;
            add_link(links, source, i, true);
        }
        bool is_empty = range->code_end == range->start;
        if (range->traits & TRAIT_RUNS_OFF_END || (range->final_call && may_return(plan, range->final_call)))
            source = i;
        else if (!is_empty)
            source = NO_RANGE;
        if (!is_joined_to_next(plan, i))
            source = NO_RANGE;
    }
}

/* Whether it is reached, or begins, as only a fragment would. */
static bool is_plainly_fragment(uint32_t traits)
{
    if (traits & (TRAIT_STARTS_IN_FRAME | TRAIT_JUMPED_TO_IN_FRAME))
        return true;
    /* Compilers call a function that never returns; they don't jump to it. */
    bool is_dead_end = traits & TRAIT_TAIL_CALLED && !(traits & TRAIT_MAY_RETURN);
    return !(traits & TRAIT_ADDRESS_TAKEN) && (traits & TRAIT_BRANCHED_TO || is_dead_end);
}

static bool is_entangled_fragment(uint32_t traits)
{
    return traits & TRAIT_ENTANGLED && (traits & TRAIT_BRANCHED_TO || !(traits & TRAIT_ADDRESS_TAKEN));
}

static void mark_fragments(struct plan *plan, bool (*is_fragment)(uint32_t traits))
{
    for (uint32_t i = 0; i < plan->range_count; i++) {
        struct range *range = &plan->ranges[i];
        bool is_vouched_for = range->traits & (TRAIT_DECLARED | TRAIT_CALLED);
        if (range->kind == RANGE_FUNCTION && !is_vouched_for && is_fragment(range->traits))
            range->traits |= TRAIT_FRAGMENT;
    }
}

/* A function and its fragment jump into each other alike, so the plain cases go first and clear the other party. */
static void find_fragments(struct plan *plan, const GArray *links)
{
    mark_fragments(plan, is_plainly_fragment);
    for (unsigned i = 0; i < links->len; i++) {
        const struct link *link = &g_array_index(links, struct link, i);
        struct range *from = &plan->ranges[link->from], *to = &plan->ranges[link->to];
        if (!link->is_to_start && !((from->traits | to->traits) & TRAIT_FRAGMENT)) {
            from->traits |= TRAIT_ENTANGLED;
            to->traits |= TRAIT_ENTANGLED;
        }
    }
    mark_fragments(plan, is_entangled_fragment);
}

static bool is_named_after(const struct plan *plan, const struct range *fragment, const struct range *owner)
{
    unsigned fragment_count, owner_count;
    const struct symbol *fragment_names = plan_symbols_at(plan, fragment->start, &fragment_count);
    const struct symbol *owner_names = plan_symbols_at(plan, owner->start, &owner_count);
    for (unsigned f = 0; f < fragment_count; f++) {
        size_t length = known_name_owner_length(fragment_names[f].name);
        for (unsigned o = 0; o < owner_count; o++)
            if (owner_names[o].length == length && memcmp(owner_names[o].name, fragment_names[f].name, length) == 0)
                return true;
    }
    return false;
}

/* Why a function may be a fragment's owner. A jump to its start may be meant for an empty fragment just before it. */
enum tie {
    TIE_NONE,
    TIE_JUMPS_TO_START,
    TIE_JUMPS_WITHIN,
    TIE_IS_JUMPED_INTO,
    TIE_NAME
};

static void offer_owner(struct plan *plan, uint8_t *ties, uint32_t owner, uint32_t fragment, enum tie tie)
{
    const struct range *candidate = &plan->ranges[owner];
    struct range *range = &plan->ranges[fragment];
    if (!(range->traits & TRAIT_FRAGMENT) || candidate->kind != RANGE_FUNCTION || candidate->traits & TRAIT_FRAGMENT ||
        ties[fragment] == TIE_NAME)
        return;
    if (range->owner != owner && is_named_after(plan, range, candidate))
        tie = TIE_NAME;
    /* Among equals the last wins, whatever the order in which threads scanned. */
    if (tie > ties[fragment] || (tie == ties[fragment] && owner > range->owner)) {
        ties[fragment] = tie;
        range->owner = owner;
    }
}

static void find_owners(struct plan *plan, const GArray *links)
{
    g_autofree uint8_t *ties = g_new0(uint8_t, plan->range_count);
    for (unsigned i = 0; i < links->len; i++) {
        const struct link *link = &g_array_index(links, struct link, i);
        offer_owner(plan, ties, link->from, link->to, link->is_to_start ? TIE_JUMPS_TO_START : TIE_JUMPS_WITHIN);
        if (!link->is_to_start)
            offer_owner(plan, ties, link->to, link->from, TIE_IS_JUMPED_INTO);
    }
}

static void follow_links(struct plan *plan, const GArray *links)
{
    for (unsigned i = 0; i < links->len; i++) {
        const struct link *link = &g_array_index(links, struct link, i);
        struct range *from = &plan->ranges[link->from], *to = &plan->ranges[link->to];
        if (from->owner != to->owner)
            from->traits |= TRAIT_CALLS_OUT;
        else if (link->is_to_start && link->to == to->owner && from != to)
            to->traits |= TRAIT_BRANCH_INTO_PATCH; /* a loop that passes through one of its own parts */
    }
    for (uint32_t i = 0; i < plan->range_count; i++) {
        struct range *range = &plan->ranges[i];
        if (range->open_jumps || range->traits & TRAIT_UNDECODABLE)
            range->traits |= TRAIT_CALLS_OUT;
        plan->ranges[range->owner].traits |= range->traits & (TRAIT_CALLS_OUT | TRAIT_USES_RETURN_ADDRESS);
    }
    /* What a function jumps to sees the same return address. */
    for (bool has_spread = true; has_spread;) {
        has_spread = false;
        for (unsigned i = 0; i < links->len; i++) {
            const struct link *link = &g_array_index(links, struct link, i);
            struct range *from = &plan->ranges[link->from], *owner = &plan->ranges[from->owner];
            if (plan->ranges[link->to].traits & ~(from->traits & owner->traits) & TRAIT_USES_RETURN_ADDRESS) {
                from->traits |= TRAIT_USES_RETURN_ADDRESS;
                owner->traits |= TRAIT_USES_RETURN_ADDRESS;
                has_spread = true;
            }
        }
    }
}

/* Gives each function whose address a resolver takes the names of that resolver's IFUNC. */
static void name_implementations(struct plan *plan)
{
    g_autoptr(GArray) copies = g_array_new(FALSE, FALSE, sizeof(struct symbol));
    for (unsigned i = 0; i < plan->references->len; i++) {
        const struct reference *reference = &g_array_index(plan->references, struct reference, i);
        if (reference->kind != REFERENCE_ADDRESS || reference->from == NO_RANGE)
            continue;
        unsigned count;
        const struct symbol *symbols = plan_symbols_at(plan, plan->ranges[reference->from].start, &count);
        for (unsigned s = 0; s < count; s++) {
            struct symbol copy = symbols[s];
            copy.address = reference->target;
            copy.kind = SYMBOL_IMPLEMENTATION;
            if (symbols[s].kind == SYMBOL_IFUNC && copy.address != symbols[s].address)
                g_array_append_val(copies, copy);
        }
    }
    if (copies->len) {
        g_array_append_vals(plan->symbols, copies->data, copies->len);
        plan_sort_symbols(plan);
    }
}

void plan_judge(struct plan *plan)
{
    g_autoptr(GArray) links = g_array_new(FALSE, FALSE, sizeof(struct link));
    for (unsigned i = 0; i < plan->references->len; i++)
        note_reference(plan, &g_array_index(plan->references, struct reference, i), links);
    find_falls(plan, links);
    find_fragments(plan, links);
    find_owners(plan, links);
    follow_links(plan, links);
    name_implementations(plan);
}

enum image_refusal plan_entry_refusal(const struct plan *plan, const struct range *range)
{
    enum {
        EVIDENCE = TRAIT_DECLARED | TRAIT_CALLED | TRAIT_ADDRESS_TAKEN | TRAIT_TAIL_CALLED,
        COUNTER_EVIDENCE =
            TRAIT_NOT_AN_ENTRY | TRAIT_FRAGMENT | TRAIT_NESTED | TRAIT_STARTS_IN_FRAME | TRAIT_JUMPED_TO_IN_FRAME,
        COMPUTED_GOTO = TRAIT_JUMPS_INDIRECTLY | TRAIT_HAS_LABELS | TRAIT_ADDRESS_TAKEN,
    };
    uint32_t traits = range->traits;

    if (plan->refusal)
        return REFUSAL_MODULE;
    if (range->kind != RANGE_FUNCTION || range->start == plan->file->header->e_entry || traits & COUNTER_EVIDENCE ||
        !(traits & EVIDENCE))
        return REFUSAL_NOT_AN_ENTRY;
    if (traits & TRAIT_RUNTIME)
        return REFUSAL_RUNTIME;
    if (traits & TRAIT_UNDECODABLE)
        return REFUSAL_UNMOVABLE;
    /* Without a prologue, the function's address may be that of its first label. */
    if (traits & TRAIT_BRANCH_INTO_PATCH || (traits & (COMPUTED_GOTO | TRAIT_HAS_FRAME)) == COMPUTED_GOTO)
        return REFUSAL_BRANCH_INTO_PATCH;
    return REFUSAL_NONE;
}
