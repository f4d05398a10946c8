#include "server/site.h"

#include "render/json.h"
#include "server/sources.h"

#include <string.h>

char *site_plugin_address(guint plugin)
{
    return g_strdup_printf("./plugins/%u.js", plugin + 1);
}

json_t *site_runs(const struct site *site)
{
    json_t *runs = json_array(), *plugins = json_array();
    for (guint i = 0; i < site->subjects->len; i++) {
        struct subject *subject = site->subjects->pdata[i];
        struct subject_state state = subject_state(subject);
        json_t *run = append_object(runs);
        put(run, "name", take_string(g_utf8_make_valid(lineup_name(site->lineup, i), -1)));
        put(run, "running", json_boolean(state.is_running));
        put(run, "revision", json_integer(state.revision));
    }
    for (guint i = 0; i < site->plugins->len; i++)
        json_array_append_new(plugins, take_string(site_plugin_address(i)));
    return json_pack("{si so so sb}", "schema_version", JSON_SCHEMA_VERSION, "runs", runs, "plugins", plugins,
                     "experiment", lineup_has_experiment(site->lineup));
}

char *site_answer(const struct site *site, const char *question, struct query *query)
{
    int64_t run = query_integer(query, "run", 0, (int64_t)site->subjects->len - 1, 0);
    if (query->error)
        return NULL;
    if (strcmp(question, "runs") == 0)
        return answer_text(site_runs(site));
    if (strcmp(question, "source") == 0)
        return answer_text(source_answer(site->source_roots, query));
    if (strcmp(question, "compare") == 0)
        return answer_text(lineup_compare(site->lineup, query));
    if (strcmp(question, "lineup") == 0)
        return answer_text(lineup_answer(site->lineup));
    return subject_answer(site->subjects->pdata[run], question, query);
}
