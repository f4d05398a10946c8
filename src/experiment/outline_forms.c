/* The lists that other tools' files have where ours has a map. */
#include "experiment/outline.h"

#include <string.h>

static const struct node *add_text(struct outline *outline, const struct node *near, char *text)
{
    return outline_add_node(outline, NODE_TEXT, near->line, text);
}

static bool has_key(const struct node *map, guint index, const char *pattern)
{
    return g_regex_match_simple(pattern, node_key(map, index)->text, G_REGEX_RAW | G_REGEX_CASELESS, 0);
}

static bool entry_of(struct outline *outline, const struct node *item, const struct node **key,
                     const struct node **value)
{
    const char *sign = strchr(item->text, '=');
    bool is_pair = item->keys->len == 2 && has_key(item, 0, "^name$") && has_key(item, 1, "^values?$");
    if (is_pair || item->keys->len == 1) {
        *key = is_pair ? node_value(item, 0) : node_key(item, 0);
        *value = node_value(item, is_pair);
        return true;
    }
    if (!sign || g_regex_match_simple("\\s\\w+=|[\"']", sign, G_REGEX_RAW, 0)) /* these would take a shell to read */
        return false;
    *key = add_text(outline, item, g_strndup(item->text, (size_t)(sign - item->text)));
    *value = add_text(outline, item, g_strdup(sign + 1));
    return true;
}

const struct node *outline_as_map(struct outline *outline, const struct node *node)
{
    if (!node || node->kind != NODE_LIST)
        return node;
    struct node *map = outline_add_node(outline, NODE_MAP, node->line, g_strdup(""));
    g_autoptr(GHashTable) names = g_hash_table_new(g_str_hash, g_str_equal);
    for (guint i = 0; i < node->items->len; i++) {
        const struct node *key, *value;
        if (!entry_of(outline, node_item(node, i), &key, &value) || !g_hash_table_add(names, key->text))
            return node;
        g_ptr_array_add(map->keys, (void *)key);
        g_ptr_array_add(map->items, (void *)value);
    }
    return map;
}

const struct node *outline_without_name(struct outline *outline, const struct node *map, const char **name)
{
    struct node *rest = outline_add_node(outline, NODE_MAP, map->line, g_strdup(""));
    for (guint i = 0; i < map->keys->len; i++) {
        if (strcmp(node_key(map, i)->text, "name") == 0 && *node_value(map, i)->text) {
            *name = node_value(map, i)->text;
            continue;
        }
        g_ptr_array_add(rest->keys, map->keys->pdata[i]);
        g_ptr_array_add(rest->items, map->items->pdata[i]);
    }
    if (rest->keys->len != 1 || *node_value(rest, 0)->text)
        return map->kind == NODE_MAP ? rest : map;
    const struct node *key = node_key(rest, 0), *value = node_value(rest, 0);
    if (has_key(rest, 0, "^(env|environment|variables|vars)$"))
        return value;
    if (*name || value->kind != NODE_MAP)
        return rest;
    *name = key->text;
    return value;
}
