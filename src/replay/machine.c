#include "replay/machine.h"

#include "host/quantity.h"

#include <errno.h>
#include <math.h>
#include <stdio.h>
#include <string.h>
#include <yaml.h>

enum {
    FILE_BYTES_MAX = 1 << 16,
    DEPTH_MAX = 20,
    RANKS_PER_HOST_MAX = 1 << 20,
};

static const char *const link_keys[REACH_COUNT] = {"within_host", "between_hosts"};
static const char unlimited[] = "unlimited";

static const struct link_field {
    const char *key;
    enum dimension dimension;
    size_t offset;
} link_fields[] = {
    {"latency", DIMENSION_TIME, offsetof(struct link_model, latency_s)},
    {"overhead", DIMENSION_TIME, offsetof(struct link_model, overhead_s)},
    {"bandwidth", DIMENSION_BANDWIDTH, offsetof(struct link_model, bandwidth)},
    {"eager_limit", DIMENSION_SIZE, offsetof(struct link_model, eager_bytes)},
};

struct reading {
    yaml_document_t document;
    struct machine_model *machine;
    struct link_model *link;
    size_t fault_line; /* from 1; 0 until an error has been given its place */
};

typedef bool entry_reader(struct reading *reading, const char *key, const yaml_node_t *value, GError **error);

struct machine_model *machine_model_new(void)
{
    struct machine_model *machine = g_new0(struct machine_model, 1);
    machine->speed = 1;
    return machine;
}

void machine_model_free(struct machine_model *machine)
{
    if (machine)
        g_free(machine->name);
    g_free(machine);
}

double link_default_eager_bytes(enum reach reach)
{
    return reach == REACH_WITHIN ? 4096 : 65536;
}

bool link_tells_latency(const struct link_model *link)
{
    return isinf(link->bandwidth) || link->latency_s + link->overhead_s > 1e-12; /* less is rounding */
}

static bool refuse(GError **error, const char *why)
{
    g_set_error_literal(error, G_FILE_ERROR, G_FILE_ERROR_INVAL, why);
    return false;
}

static const char *text_of(const yaml_node_t *node, GError **error)
{
    if (node->type == YAML_SCALAR_NODE && node->data.scalar.length > 0)
        return (const char *)node->data.scalar.value;
    refuse(error, node->type == YAML_SCALAR_NODE ? "it has no value" : "it takes a single value");
    return NULL;
}

static bool read_entries(struct reading *reading, const yaml_node_t *node, entry_reader *read, GError **error)
{
    if (node->type != YAML_MAPPING_NODE)
        return refuse(error, "lines of the form `key: value` are expected here");
    g_autoptr(GHashTable) seen = g_hash_table_new(g_str_hash, g_str_equal);
    for (yaml_node_pair_t *pair = node->data.mapping.pairs.start; pair < node->data.mapping.pairs.top; pair++) {
        const yaml_node_t *key_node = yaml_document_get_node(&reading->document, pair->key);
        char *key = key_node->type == YAML_SCALAR_NODE ? (char *)key_node->data.scalar.value : "?";
        if (g_hash_table_add(seen, key)
                ? read(reading, key, yaml_document_get_node(&reading->document, pair->value), error)
                : refuse(error, "it is given twice; keep one"))
            continue;
        g_prefix_error(error, "%s: ", key);
        if (reading->fault_line == 0)
            reading->fault_line = key_node->start_mark.line + 1;
        return false;
    }
    return true;
}

static bool read_link_entry(struct reading *reading, const char *key, const yaml_node_t *value, GError **error)
{
    for (const struct link_field *field = link_fields; field < link_fields + G_N_ELEMENTS(link_fields); field++) {
        if (strcmp(field->key, key) != 0)
            continue;
        const char *text = text_of(value, error);
        double *number = G_STRUCT_MEMBER_P(reading->link, field->offset);
        if (!text || field->dimension == DIMENSION_TIME || strcmp(text, unlimited) != 0)
            return text && quantity_parse(text, field->dimension, number, error);
        *number = INFINITY;
        return true;
    }
    if (strcmp(key, "gap") == 0) {
        const char *text = text_of(value, error);
        double *gap_s = &reading->machine->gap_s[reading->link - reading->machine->links];
        return text && quantity_parse(text, DIMENSION_TIME, gap_s, error);
    }
    return refuse(error, "no such key; a link has latency, overhead, gap, bandwidth and eager_limit");
}

static bool read_link(struct reading *reading, enum reach reach, const yaml_node_t *node, GError **error)
{
    struct link_model *link = reading->link = &reading->machine->links[reach];
    *link = (struct link_model){true, NAN, 0, NAN, link_default_eager_bytes(reach)};
    if (!read_entries(reading, node, read_link_entry, error))
        return false;
    if (isnan(link->latency_s))
        return refuse(error, "its latency is missing; add a line like `latency: 1.5 us`");
    return !isnan(link->bandwidth) || refuse(error, "its bandwidth is missing; add a line like `bandwidth: 25 GB/s`");
}

static bool read_algorithm(struct reading *reading, const char *key, const yaml_node_t *value, GError **error)
{
    const char *text = text_of(value, error);
    return text && algorithm_choose(reading->machine->algorithms, key, text, error);
}

static bool read_value(struct machine_model *machine, const char *key, const char *text, GError **error)
{
    if (strcmp(key, "name") == 0) {
        machine->name = g_strdup(text);
        return true;
    }
    if (strcmp(key, "speed") == 0)
        return quantity_parse(text, DIMENSION_FACTOR, &machine->speed, error);
    if (strcmp(key, "core_gflops") == 0)
        return quantity_parse(text, DIMENSION_FACTOR, &machine->core_gflops, error);
    if (strcmp(key, "price") == 0) {
        char *end;
        machine->price = g_ascii_strtod(text, &end);
        return (!*end && machine->price >= 1e-9 && machine->price <= 1e18) ||
               refuse(error, "not a price; write a number above 0, without a currency");
    }
    guint64 count;
    if (!g_ascii_string_to_unsigned(text, 10, 1, RANKS_PER_HOST_MAX, &count, NULL))
        return refuse(error, "not a number of ranks; write a whole number from 1 to 1048576");
    machine->ranks_per_host = (int)count;
    return true;
}

static bool read_machine_entry(struct reading *reading, const char *key, const yaml_node_t *value, GError **error)
{
    static const char *const value_keys[] = {"name", "speed", "core_gflops", "price", "ranks_per_host", NULL};
    for (enum reach reach = 0; reach < REACH_COUNT; reach++)
        if (strcmp(key, link_keys[reach]) == 0)
            return read_link(reading, reach, value, error);
    if (strcmp(key, "collectives") == 0)
        return read_entries(reading, value, read_algorithm, error);
    if (!g_strv_contains(value_keys, key))
        return refuse(error, "no such key; a machine has name, within_host, between_hosts, ranks_per_host, speed, "
                             "core_gflops, price and collectives, and the keys of a link are indented");
    const char *text = text_of(value, error);
    return text && read_value(reading->machine, key, text, error);
}

static bool load_document(struct reading *reading, yaml_parser_t *parser, yaml_document_t *document, GError **error)
{
    if (yaml_parser_load(parser, document))
        return true;
    bool is_encoding = parser->error == YAML_READER_ERROR;
    reading->fault_line = is_encoding ? 0 : parser->problem_mark.line + 1;
    g_set_error(error, G_FILE_ERROR, G_FILE_ERROR_INVAL, "not YAML: %s; %s", parser->problem ?: "it can't be parsed",
                is_encoding ? "save it as UTF-8" : "write `key: value`, and indent with spaces, not tabs");
    return false;
}

static bool read_documents(struct reading *reading, yaml_parser_t *parser, GError **error)
{
    if (!load_document(reading, parser, &reading->document, error))
        return false;
    const yaml_node_t *root = yaml_document_get_root_node(&reading->document);
    bool is_read = !root || read_entries(reading, root, read_machine_entry, error);
    yaml_document_delete(&reading->document);
    if (!is_read || !load_document(reading, parser, &reading->document, error))
        return false;
    root = yaml_document_get_root_node(&reading->document);
    if (root && (root->type != YAML_SCALAR_NODE || root->data.scalar.length > 0))
        reading->fault_line = root->start_mark.line + 1;
    yaml_document_delete(&reading->document);
    if (reading->fault_line != 0)
        return refuse(error, "a second machine begins here; give each a file of its own");
    const struct link_model *links = reading->machine->links;
    return links[REACH_WITHIN].is_known || links[REACH_BETWEEN].is_known ||
           refuse(error, "it has neither within_host nor between_hosts; `sonde calibrate` writes a machine file");
}

/* libyaml takes a time that grows with the square of the depth. */
static bool is_too_deep(const unsigned char *bytes, size_t size)
{
    yaml_parser_t parser;
    yaml_parser_initialize(&parser);
    yaml_parser_set_input_string(&parser, bytes, size);
    int depth = 0;
    for (yaml_event_t event; depth <= DEPTH_MAX && yaml_parser_parse(&parser, &event) && event.type != YAML_NO_EVENT;) {
        depth += event.type == YAML_SEQUENCE_START_EVENT || event.type == YAML_MAPPING_START_EVENT;
        depth -= event.type == YAML_SEQUENCE_END_EVENT || event.type == YAML_MAPPING_END_EVENT;
        yaml_event_delete(&event);
    }
    yaml_parser_delete(&parser);
    return depth > DEPTH_MAX;
}

static bool read_file(struct reading *reading, const char *path, GError **error)
{
    FILE *file = fopen(path, "re");
    g_autofree unsigned char *bytes = g_malloc(FILE_BYTES_MAX + 1);
    size_t size = file ? fread(bytes, 1, FILE_BYTES_MAX + 1, file) : 0;
    int code = !file || ferror(file) ? errno : 0;
    if (file)
        (void)fclose(file);
    if (code != 0) {
        g_set_error(error, G_FILE_ERROR, g_file_error_from_errno(code), "%s; `sonde calibrate` writes a machine file",
                    g_strerror(code));
        return false;
    }
    if (size > FILE_BYTES_MAX)
        return refuse(error, "it is too long for a machine file, which `sonde calibrate` writes");
    if (is_too_deep(bytes, size))
        return refuse(error, "it is nested too deeply for a machine file, which has two levels");
    yaml_parser_t parser;
    yaml_parser_initialize(&parser);
    yaml_parser_set_input_string(&parser, bytes, size);
    bool is_read = read_documents(reading, &parser, error);
    yaml_parser_delete(&parser);
    return is_read;
}

struct machine_model *machine_model_read(const char *path, GError **error)
{
    struct reading reading = {.machine = machine_model_new()};
    if (!read_file(&reading, path, error)) {
        if (reading.fault_line != 0)
            g_prefix_error(error, "line %zu: ", reading.fault_line);
        g_prefix_error(error, "%s: ", path);
        machine_model_free(reading.machine);
        return NULL;
    }
    if (!reading.machine->name) {
        char *name = reading.machine->name = g_filename_display_basename(path);
        if (g_str_has_suffix(name, ".yaml") || g_str_has_suffix(name, ".yml"))
            *strrchr(name, '.') = '\0';
    }
    return reading.machine;
}

static void format_link(GString *out, const struct link_model *link)
{
    for (const struct link_field *field = link_fields; field < link_fields + G_N_ELEMENTS(link_fields); field++) {
        double value = G_STRUCT_MEMBER(const double, link, field->offset);
        g_autofree char *text = isinf(value)                         ? g_strdup(unlimited)
                                : field->dimension == DIMENSION_SIZE ? g_strdup_printf("%.0f B", value)
                                                                     : quantity_format(value, field->dimension);
        g_string_append_printf(out, "  %s: %s\n", field->key, text);
    }
}

static void format_name(GString *out, const char *name)
{
    g_autofree char *valid = g_utf8_make_valid(name, -1);
    g_string_append(out, "name: \"");
    for (const char *at = valid; *at; at = g_utf8_next_char(at)) {
        gunichar character = g_utf8_get_char(at);
        if (character == '"' || character == '\\')
            g_string_append_c(out, '\\');
        g_string_append_unichar(out, g_unichar_isprint(character) ? character : '?');
    }
    g_string_append(out, "\"\n");
}

char *machine_model_format(const struct machine_model *machine)
{
    GString *out = g_string_new(NULL);
    char digits[G_ASCII_DTOSTR_BUF_SIZE];
    if (machine->name && *machine->name)
        format_name(out, machine->name);
    for (enum reach reach = 0; reach < REACH_COUNT; reach++) {
        if (!machine->links[reach].is_known)
            continue;
        g_string_append_printf(out, "%s:\n", link_keys[reach]);
        format_link(out, &machine->links[reach]);
        g_autofree char *gap = quantity_format(machine->gap_s[reach], DIMENSION_TIME);
        if (machine->gap_s[reach] > 0)
            g_string_append_printf(out, "  gap: %s\n", gap);
    }
    if (machine->ranks_per_host > 0)
        g_string_append_printf(out, "ranks_per_host: %d\n", machine->ranks_per_host);
    g_string_append_printf(out, "speed: %s\n", g_ascii_formatd(digits, sizeof digits, "%.15g", machine->speed));
    if (machine->core_gflops > 0)
        g_string_append_printf(out, "core_gflops: %s\n",
                               g_ascii_formatd(digits, sizeof digits, "%.3g", machine->core_gflops));
    if (machine->price > 0)
        g_string_append_printf(out, "price: %s\n", g_ascii_formatd(digits, sizeof digits, "%.15g", machine->price));
    const char *heading = "collectives:\n";
    for (enum family family = 0; family < FAMILY_COUNT; family++) {
        if (machine->algorithms[family] == ALGORITHM_DEFAULT)
            continue;
        g_string_append_printf(out, "%s  %s: %s\n", heading, family_name(family),
                               algorithm_name(machine->algorithms[family]));
        heading = "";
    }
    return g_string_free(out, false);
}
