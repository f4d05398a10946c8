#include "server/lineup.h"

#include "compare/output.h"
#include "render/json.h"

#include <string.h>

enum {
    USUAL_TOP = 1000
};

struct member {
    char *name, *run;
    struct side *side;   /* NULL until a run is read */
    struct operand *own; /* of a run */
    bool is_variant;
    int baseline;
    int64_t revision;
};

struct lineup {
    GMutex lock;
    GArray *members;
    GPtrArray *experiments; /* struct operand * */
    json_t *notes;
};

static struct member *member_at(const struct lineup *lineup, guint index)
{
    return &g_array_index(lineup->members, struct member, index);
}

static void member_clear(void *data)
{
    struct member *member = data;
    operand_free(member->own);
    g_free(member->name);
    g_free(member->run);
}

struct lineup *lineup_new(void)
{
    struct lineup *lineup = g_new0(struct lineup, 1);
    g_mutex_init(&lineup->lock);
    lineup->members = g_array_new(FALSE, FALSE, sizeof(struct member));
    g_array_set_clear_func(lineup->members, member_clear);
    lineup->experiments = g_ptr_array_new_with_free_func((GDestroyNotify)operand_free);
    lineup->notes = json_array();
    return lineup;
}

void lineup_free(struct lineup *lineup)
{
    g_array_unref(lineup->members);
    g_ptr_array_unref(lineup->experiments);
    json_decref(lineup->notes);
    g_mutex_clear(&lineup->lock);
    g_free(lineup);
}

/* As `sonde compare` pairs them: with the first experiment's variant, or else within its own. */
static int baseline_of(const struct lineup *lineup, const struct operand *operand, const struct side *side)
{
    const struct operand *first = lineup->experiments->pdata[0];
    const struct side *baseline = first == operand ? NULL : study_counterpart(operand->sides, side, first->sides);
    baseline = baseline ?: study_baseline(operand->sides, side, NULL);
    for (guint i = 0; baseline && i < lineup->members->len; i++)
        if (member_at(lineup, i)->side == baseline)
            return (int)i;
    return operand->sides->len == 1 && lineup->members->len > 0 ? 0 : -1;
}

static bool add_experiment(struct lineup *lineup, const char *text, GError **error)
{
    struct operand *operand = operand_open(text, error);
    if (!operand)
        return false;
    g_ptr_array_add(lineup->experiments, operand);
    guint before = lineup->members->len;
    for (guint i = 0; i < operand->sides->len; i++) {
        struct side *side = operand->sides->pdata[i];
        if (!side->typical_run) {
            json_array_append_new(lineup->notes, take_string(g_strconcat(side->name, " has no successful run.", NULL)));
            continue;
        }
        const struct member member = {g_strdup(side->name), g_strdup(side->typical_run), side, .is_variant = true,
                                      .baseline = baseline_of(lineup, operand, side)};
        g_array_append_val(lineup->members, member);
    }
    if (lineup->members->len == before)
        g_set_error(error, G_FILE_ERROR, G_FILE_ERROR_NOENT,
                    "%s: there is no successful run in it; to view one that failed, name its folder", text);
    return lineup->members->len > before;
}

bool lineup_add(struct lineup *lineup, const char *text, GError **error)
{
    if (operand_is_experiment(text))
        return add_experiment(lineup, text, error);
    const struct member member = {g_strdup(text), g_strdup(text), .baseline = lineup->members->len > 0 ? 0 : -1};
    g_array_append_val(lineup->members, member);
    return true;
}

guint lineup_count(const struct lineup *lineup)
{
    return lineup->members->len;
}

bool lineup_has_experiment(const struct lineup *lineup)
{
    return lineup->experiments->len > 0;
}

const char *lineup_name(const struct lineup *lineup, guint index)
{
    return member_at(lineup, index)->name;
}

const char *lineup_run(const struct lineup *lineup, guint index)
{
    return member_at(lineup, index)->run;
}

int lineup_baseline(const struct lineup *lineup, guint index)
{
    return member_at(lineup, index)->baseline;
}

void lineup_revise(struct lineup *lineup, guint index, int64_t revision)
{
    struct member *member = member_at(lineup, index);
    if (member->is_variant || member->revision == revision)
        return;
    g_mutex_lock(&lineup->lock);
    member->revision = revision;
    member->side = NULL;
    g_clear_pointer(&member->own, operand_free);
    g_mutex_unlock(&lineup->lock);
}

static struct side *side_of(const struct lineup *lineup, guint index, GError **error)
{
    struct member *member = member_at(lineup, index);
    if (!member->side && (member->own = operand_open(member->run, error)))
        member->side = member->own->sides->pdata[0];
    return member->side;
}

static json_t *member_json(const struct lineup *lineup, guint index)
{
    const struct member *member = member_at(lineup, index);
    const struct side *baseline = member->baseline < 0 ? NULL : member_at(lineup, (guint)member->baseline)->side;
    json_t *object = compare_side_json(member->side, baseline);
    put(object, "run", json_integer(index));
    put(object, "baseline", integer_if(baseline, member->baseline));
    return object;
}

json_t *lineup_answer(struct lineup *lineup)
{
    g_mutex_lock(&lineup->lock);
    g_autoptr(GPtrArray) sides = g_ptr_array_new();
    json_t *members = json_array();
    for (guint i = 0; i < lineup->members->len; i++) {
        struct side *side = side_of(lineup, i, NULL);
        g_ptr_array_add(sides, side);
        if (side)
            json_array_append_new(members, member_json(lineup, i));
    }
    g_autoptr(GPtrArray) readable = g_ptr_array_new();
    for (guint i = 0; i < sides->len; i++)
        if (sides->pdata[i])
            g_ptr_array_add(readable, sides->pdata[i]);
    g_autoptr(GPtrArray) curves = curves_through(readable, study_most_runs(sides->len));
    json_t *answer = json_pack("{so so so}", "sides", members, "curves", compare_curves_json(curves, sides), "notes",
                               json_deep_copy(lineup->notes));
    g_mutex_unlock(&lineup->lock);
    return answer;
}

json_t *lineup_compare(struct lineup *lineup, struct query *query)
{
    int64_t last = (int64_t)lineup->members->len - 1;
    guint first = (guint)query_integer(query, "a", 0, last, 0),
          second = (guint)query_integer(query, "b", 0, last, MIN(last, 1));
    guint top = (guint)query_integer(query, "top", 1, G_MAXINT, USUAL_TOP);
    if (query->error)
        return NULL;
    g_mutex_lock(&lineup->lock);
    g_autoptr(GError) error = NULL;
    struct side *a = side_of(lineup, first, &error), *b = a ? side_of(lineup, second, &error) : NULL;
    struct comparison *comparison = b ? comparison_new(a, b, study_most_runs(lineup->members->len)) : NULL;
    json_t *answer = comparison ? compare_json(comparison, top) : NULL;
    if (!comparison)
        query_fail(query, QUERY_ERROR_UNAVAILABLE, "%s", error ? error->message : "they can't be compared");
    if (comparison)
        put(answer, "agreements", compare_differences_json(comparison->agreements));
    comparison_free(comparison);
    g_mutex_unlock(&lineup->lock);
    return answer;
}
