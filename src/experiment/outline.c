#include "experiment/outline.h"

#include "experiment/typed.h"

#include <string.h>
#include <yaml.h>

enum {
    DEPTH_MAX = 20,
    WEIGHT_MAX = 4 << 20,
    KEYS_MAX = 1000,
};

#define NO_BREAK_SPACE "\xC2\xA0"

struct parsing {
    struct outline *outline;
    yaml_parser_t parser;
    const char *source;
    size_t size;
    GHashTable *anchors;
};

static void node_free(void *data)
{
    struct node *node = data;
    g_free(node->text);
    g_ptr_array_unref(node->items);
    g_ptr_array_unref(node->keys);
    g_free(node);
}

struct node *outline_add_node(struct outline *outline, enum node_kind kind, size_t line, char *text)
{
    struct node *node = g_new(struct node, 1);
    *node = (struct node){.kind = kind,
                          .line = (guint)line,
                          .text = text,
                          .items = g_ptr_array_new(),
                          .keys = g_ptr_array_new(),
                          .weight = 1 + strlen(text)};
    g_ptr_array_add(outline->nodes, node);
    return node;
}

const struct node *outline_add_option(struct outline *outline, const char *option, const char *text)
{
    struct node *node = outline_add_node(outline, NODE_TEXT, 0, g_strdup(text));
    node->option = outline_add_node(outline, NODE_TEXT, 0, g_strdelimit(g_strdup(option), "_", '-'))->text;
    return node;
}

bool node_refuse(const struct node *node, GError **error, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *message = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    bool opens_with_value = node->text && g_str_has_prefix(message, node->text) && message[strlen(node->text)] == ':';
    if (node->line > 0)
        g_set_error(error, OUTLINE_ERROR, 0, "line %u: %s", node->line, message);
    else
        g_set_error(error, OUTLINE_ERROR, 0, "--%s%s %s", node->option, opens_with_value ? "" : ":", message);
    return false;
}

static char *line_of(const struct parsing *parsing, size_t index)
{
    g_autofree char *text = g_strndup(parsing->source, parsing->size);
    g_auto(GStrv) lines = g_strsplit(text, "\n", -1);
    return g_strdup(index < g_strv_length(lines) ? lines[index] : "");
}

/* The first row that fits the parser's complaint and the line gives the advice. */
static const char *advice_for(const char *problem, const char *line)
{
    static const char *const rows[][3] = {
        {"", "^ *\t", "indent with spaces, not tabs"},
        {"tab", "", "indent with spaces, not tabs"},
        {"escape|hexdecimal", "", "put a text with backslashes in 'single quotes'"},
        {"end of stream|document indicator", "", "a quote is not closed"},
        {"", "^```", "drop the lines of backticks"},
        {"", "[:-] +\\{[\\w.-]+\\}\\s*[^\\s#]",
         "a value that begins with a {placeholder} needs \"quotes\" round all of it"},
        {"',' or", "[^\\s,[]\\{\\w+\\}|\\{\\w+\\}[^\\s,\\]}]",
         "within brackets, a word with a {placeholder} needs \"quotes\""},
        {"',' or", "", "a bracket is not closed, or a comma is missing"},
        {"", "[:-] +(\"[^\"]*\"|'[^']*')\\s*[^\\s#:]", "quotes must go round the whole value, or begin within it"},
        {"mapping values", ": .*:(\\s|$)", "put a value that holds a colon in 'quotes'"},
        {"", "^\\s*[\\w-]+:[^\\s]", "put a space after the colon"},
        {"", "^\\s*[\\w-]+\\s*=", "write `key: value`, not `key = value`"},
        {"cannot start|alphabetic", "", "put a value that begins with a sign in 'quotes'"},
        {"expected ':'", "", "write `key: value`"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(rows); i++)
        if (g_regex_match_simple(rows[i][0], problem, G_REGEX_RAW, 0) &&
            g_regex_match_simple(rows[i][1], line, G_REGEX_RAW, 0))
            return rows[i][2];
    return "write `key: value`, with the keys of one level indented alike; the line before may lack its colon";
}

static bool refuse_syntax(const struct parsing *parsing, GError **error)
{
    const yaml_parser_t *parser = &parsing->parser;
    const char *problem = parser->problem ?: "it can't be parsed";
    struct node at = {.line = 1};
    if (parser->error == YAML_READER_ERROR) {
        for (size_t i = 0; i < MIN(parser->problem_offset, parsing->size); i++)
            at.line += parsing->source[i] == '\n';
        return node_refuse(&at, error, "not YAML: %s; save it as UTF-8 text", problem);
    }
    /* What was left open is noticed only further down. */
    bool is_open =
        parser->context && g_regex_match_simple("end of stream|indicator|',' or|expected ':'", problem, 0, 0);
    at.line += (guint)(is_open ? parser->context_mark : parser->problem_mark).line;
    g_autofree char *line = line_of(parsing, at.line - 1);
    g_autofree char *before = line_of(parsing, at.line - 1 - (at.line > 1));
    if (strstr(line, NO_BREAK_SPACE) || strstr(before, NO_BREAK_SPACE)) {
        at.line -= !strstr(line, NO_BREAK_SPACE);
        return node_refuse(&at, error, "not YAML: it has a no-break space, as pasted text may; type a plain one");
    }
    return node_refuse(&at, error, "not YAML: %s; %s", problem, advice_for(problem, line));
}

static bool next_event(struct parsing *parsing, yaml_event_t *event, GError **error)
{
    return yaml_parser_parse(&parsing->parser, event) || refuse_syntax(parsing, error);
}

static const struct node *find_key(const struct node *map, const char *text)
{
    for (guint i = 0; i < map->keys->len; i++)
        if (strcmp(node_key(map, i)->text, text) == 0)
            return node_key(map, i);
    return NULL;
}

static bool add_entry(struct node *map, const struct node *key, const struct node *value, GError **error)
{
    const struct node *earlier = find_key(map, key->text);
    if (earlier)
        return node_refuse(key, error, "%s: it is on line %u already; keep one, or make a list", key->text,
                           earlier->line);
    if (map->keys->len >= KEYS_MAX)
        return node_refuse(key, error, "there are more than %d keys here", KEYS_MAX);
    g_ptr_array_add(map->keys, (void *)key);
    g_ptr_array_add(map->items, (void *)value);
    return true;
}

static bool merge(struct node *map, const struct node *others, GError **error)
{
    for (guint i = 0; i < node_count(others); i++) {
        const struct node *other = node_item(others, i);
        if (other->kind != NODE_MAP)
            return node_refuse(map, error, "<<: it takes the *alias of lines of the form `key: value`");
        for (guint j = 0; j < other->keys->len; j++)
            if (!find_key(map, node_key(other, j)->text) &&
                !add_entry(map, node_key(other, j), node_value(other, j), error))
                return false;
    }
    return true;
}

/* Turns the items of MAP, which are keys and values in turn, into its entries. */
static bool pair_up(struct node *map, bool is_flow, GError **error)
{
    g_autoptr(GPtrArray) all = map->items;
    map->items = g_ptr_array_new();
    const struct node *first = all->len == 2 ? all->pdata[0] : NULL, *merged = NULL;
    /* To YAML a bare {size} is a map, just as {size: } is. */
    if (is_flow && first && first->kind == NODE_TEXT && node_is_empty(all->pdata[1]) &&
        ((const struct node *)all->pdata[1])->start == first->end) {
        g_free(map->text);
        map->text = g_strconcat("{", first->text, "}", NULL);
        map->kind = NODE_TEXT;
        return true;
    }
    for (guint i = 0; i + 1 < all->len; i += 2) {
        const struct node *key = all->pdata[i];
        if (key->kind != NODE_TEXT)
            return node_refuse(key, error, "a key must be a plain word; put it in \"quotes\"");
        if (key->is_plain && strcmp(key->text, "<<") == 0 && !merged)
            merged = all->pdata[i + 1];
        else if (!add_entry(map, key, all->pdata[i + 1], error))
            return false;
    }
    return merge(map, merged, error);
}

static struct node *read_scalar(struct parsing *parsing, const yaml_event_t *event, GError **error)
{
    const char *value = (const char *)event->data.scalar.value;
    gsize size = event->data.scalar.length;
    g_autofree guchar *bytes = NULL;
    if (g_strcmp0((const char *)event->data.scalar.tag, "tag:yaml.org,2002:binary") == 0) {
        bytes = g_base64_decode(value, &size);
        value = (const char *)bytes;
    }
    struct node *node =
        outline_add_node(parsing->outline, NODE_TEXT, event->start_mark.line + 1, g_strndup(value, size));
    node->start = event->start_mark.index;
    node->end = event->end_mark.index;
    node->is_plain = event->data.scalar.style == YAML_PLAIN_SCALAR_STYLE;
    return strlen(node->text) == size || node_refuse(node, error, "a text can't hold a zero byte") ? node : NULL;
}

static bool read_node(struct parsing *parsing, int depth, struct node **node, GError **error);

static struct node *read_collection(struct parsing *parsing, const yaml_event_t *event, int depth, GError **error)
{
    bool is_map = event->type == YAML_MAPPING_START_EVENT;
    struct node *node =
        outline_add_node(parsing->outline, is_map ? NODE_MAP : NODE_LIST, event->start_mark.line + 1, g_strdup(""));
    for (struct node *item = node; item;) {
        if (depth > DEPTH_MAX || node->weight > WEIGHT_MAX) {
            node_refuse(node, error, "this is nested too deeply, or too large once its aliases are spelt out");
            return NULL;
        }
        if (!read_node(parsing, depth + 1, &item, error))
            return NULL;
        if (item) {
            g_ptr_array_add(node->items, item);
            node->weight += item->weight;
        }
    }
    return !is_map || pair_up(node, event->data.mapping_start.style == YAML_FLOW_MAPPING_STYLE, error) ? node : NULL;
}

/* *NODE is NULL for an event that begins no node. */
static bool read_node(struct parsing *parsing, int depth, struct node **node, GError **error)
{
    yaml_event_t event;
    if (!next_event(parsing, &event, error))
        return false;
    const yaml_char_t *anchor = NULL;
    bool is_node = true;
    *node = NULL;
    if (event.type == YAML_ALIAS_EVENT) {
        *node = g_hash_table_lookup(parsing->anchors, event.data.alias.anchor);
        if (!*node)
            node_refuse(&(struct node){.line = (guint)event.start_mark.line + 1}, error,
                        "*%s: no anchor above has this name; if it is a text, put it in 'quotes'",
                        event.data.alias.anchor);
    } else if (event.type == YAML_SCALAR_EVENT) {
        anchor = event.data.scalar.anchor;
        *node = read_scalar(parsing, &event, error);
    } else if (event.type == YAML_SEQUENCE_START_EVENT || event.type == YAML_MAPPING_START_EVENT) {
        anchor =
            event.type == YAML_MAPPING_START_EVENT ? event.data.mapping_start.anchor : event.data.sequence_start.anchor;
        *node = read_collection(parsing, &event, depth, error);
    } else {
        is_node = false;
    }
    if (anchor && *node)
        g_hash_table_insert(parsing->anchors, g_strdup((const char *)anchor), *node);
    yaml_event_delete(&event);
    return !is_node || *node;
}

static bool read_stream(struct parsing *parsing, GError **error)
{
    while (!parsing->parser.stream_end_produced) {
        struct node *node;
        if (!read_node(parsing, 0, &node, error))
            return false;
        if (node_is_empty(node))
            continue;
        if (parsing->outline->root)
            return node_refuse(node, error, "a second experiment begins here; give each a file of its own");
        parsing->outline->root = node;
    }
    return true;
}

bool outline_parse(struct outline *outline, const char *source, size_t size, GError **error)
{
    *outline = (struct outline){.nodes = g_ptr_array_new_with_free_func(node_free)};
    g_autoptr(GHashTable) anchors = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    struct parsing parsing = {.outline = outline, .source = source, .size = size, .anchors = anchors};
    yaml_parser_initialize(&parsing.parser);
    yaml_parser_set_input_string(&parsing.parser, (const unsigned char *)source, size);
    bool is_read = read_stream(&parsing, error);
    yaml_parser_delete(&parsing.parser);
    return is_read;
}

void outline_clear(struct outline *outline)
{
    g_clear_pointer(&outline->nodes, g_ptr_array_unref);
}

bool node_is_empty(const struct node *node)
{
    return !node || (node->kind == NODE_TEXT && node->is_plain && !*node->text);
}

guint node_count(const struct node *node)
{
    return node_is_empty(node) ? 0 : node->kind == NODE_LIST ? node->items->len : 1;
}

const struct node *node_item(const struct node *node, guint index)
{
    return node->kind == NODE_LIST ? node->items->pdata[index] : node;
}

static char *without_joints(const char *text, const char *joints)
{
    GString *bare = g_string_new(" ");
    for (; *text; text++)
        if (!strchr(joints, *text))
            g_string_append_c(bare, g_ascii_tolower(*text));
    return g_string_free(g_string_append_c(bare, ' '), FALSE);
}

static size_t index_of_key(const char *key, const char *const *names, size_t count)
{
    g_autofree char *word = without_joints(key, "_- ");
    for (size_t i = 0; i < count; i++) {
        g_autofree char *spellings = without_joints(names[i], "_");
        if (strstr(spellings, word))
            return i;
    }
    return count;
}

/* A slip in any spelling of a key is answered with its first. */
static bool refuse_key(const struct node *key, const char *what, const char *const *names, size_t count, GError **error)
{
    g_autoptr(GString) all = g_string_new(NULL);
    g_autoptr(GPtrArray) firsts = g_ptr_array_new_with_free_func(g_free);
    for (size_t i = 0; i < count; i++) {
        g_string_append_printf(all, "%s%s", i > 0 ? " " : "", names[i]);
        g_ptr_array_add(firsts, g_strndup(names[i], strcspn(names[i], " ")));
    }
    g_auto(GStrv) spellings = g_strsplit(all->str, " ", -1);
    const char *nearest = typed_nearest(key->text, (const char *const *)spellings, g_strv_length(spellings));
    g_autofree char *suggestion =
        typed_suggestion(nearest ? firsts->pdata[index_of_key(nearest, names, count)] : key->text,
                         (const char *const *)firsts->pdata, count);
    return node_refuse(key, error, "%s: %s has no such key; %s", key->text, what, suggestion);
}

bool node_sort_keys(const struct node *map, const char *what, const char *const *names, size_t count,
                    const struct node **values, GError **error)
{
    if (map->kind != NODE_MAP)
        return node_refuse(map, error, "%s is made of lines like `%.*s: ...`, with a space after the colon", what,
                           (int)strcspn(names[0], " "), names[0]);
    for (guint i = 0; i < map->keys->len; i++) {
        const struct node *key = node_key(map, i);
        size_t index = index_of_key(key->text, names, count);
        if (index < count && values[index])
            return node_refuse(key, error, "%s: line %u says this already; keep one", key->text, values[index]->line);
        if (index < count)
            values[index] = node_value(map, i);
        else if (!g_str_has_prefix(key->text, "x-") && *key->text != '.' && *key->text != '_')
            return refuse_key(key, what, names, count, error);
    }
    return true;
}

void outline_append_text(GString *yaml, const char *text)
{
    if (!g_utf8_validate(text, -1, NULL)) {
        g_autofree char *encoded = g_base64_encode((const guchar *)text, strlen(text));
        g_string_append_printf(yaml, "!!binary \"%s\"", encoded);
        return;
    }
    g_string_append_c(yaml, '"');
    for (; *text; text = g_utf8_next_char(text)) {
        gunichar character = g_utf8_get_char(text);
        if (character == '"' || character == '\\')
            g_string_append_c(yaml, '\\');
        if (character == ' ' || (g_unichar_isprint(character) && !g_unichar_isspace(character)))
            g_string_append_unichar(yaml, character);
        else
            g_string_append_printf(yaml, "\\U%08X", character);
    }
    g_string_append_c(yaml, '"');
}
