#include "pair.h"

#include <stdlib.h>

int pair_set_up(void **state)
{
    struct pair *pair = *state = g_new0(struct pair, 1);
    pair->text = g_string_new(NULL);
    return run_set_up((void **)&pair->runs[SIDE_A]) ?: run_set_up((void **)&pair->runs[SIDE_B]);
}

int pair_tear_down(void **state)
{
    struct pair *pair = *state;
    for (int side = 0; side < SIDE_COUNT; side++)
        run_tear_down((void **)&pair->runs[side]);
    study_free(pair->study);
    json_decref(pair->json);
    g_string_free(pair->text, TRUE);
    g_free(pair);
    return 0;
}

void pair_compare(struct pair *pair, int first)
{
    study_free(pair->study);
    json_decref(pair->json);
    pair->study = study_open(pair->runs[first]->folder, pair->runs[!first]->folder, NULL, NULL);
    assert_non_null(pair->study);
    pair->comparison = pair->study->leading;
    pair->json = compare_study_json(pair->study, 0);
    compare_print(g_string_truncate(pair->text, 0), pair->study, 0, &(struct style){.width = 200});
}

const json_t *pair_at(const struct pair *pair, const char *path)
{
    g_auto(GStrv) steps = g_strsplit(path, "/", -1);
    const json_t *at = pair->json;
    for (char **step = steps; *step; step++)
        at = json_is_array(at) ? json_array_get(at, strtoul(*step, NULL, 10)) : json_object_get(at, *step);
    return at;
}
