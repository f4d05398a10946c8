/*
 * Pasted text has been quoted, wrapped and spaced out, and lies among other output. So quotation marks become spaces,
 * a line's end counts as one, and each pattern is looked for anywhere.
 */
#include "convert/charm_statistics.h"

#include "analysis/figure.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

/* In a pattern, a space stands for any white space or none, # for a whole number, and % for a decimal one. */
#define SIX "#\\s #\\s #\\s #\\s #\\s #"
#define NODE "Node \\[ # \\] "
#define TIMES "\\[ total : % max : % Average"

#define WRAP (INT64_C(1) << 32)

enum {
    MAX_NUMBERS = 13,
    MAX_MATCHES = 1 << 20,
    MAX_PLACE = (1 << 24) - 1,
};

/* What one option prints. */
enum family {
    FAMILY_CHARES,
    FAMILY_NET,
    FAMILY_PROGRESS,
    FAMILY_COUNT,
};

struct parser {
    struct charm_statistics found;
    GHashTable *indexes;                /* guint, by kind, place and name */
    int64_t nodes[FAMILY_COUNT];        /* whose figures follow, or -1 */
    bool is_of_other_run[FAMILY_COUNT]; /* all that follows */
    int64_t line;
    bool has_wrapped;
};

struct match {
    const struct pattern *pattern;
    int offset;
    const char *name;
    double numbers[MAX_NUMBERS];
};

struct pattern {
    enum family family;
    const char *text;
    void (*take)(struct parser *parser, const struct match *match);
    const char *name;
};

G_GNUC_PRINTF(3, 4) static void note(struct parser *parser, bool data_is_missing, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    struct note_row row = {g_string_chunk_insert(parser->found.texts, text), data_is_missing};
    g_array_append_val(parser->found.notes, row);
}

static struct charm_counter_row *find(const struct parser *parser, enum charm_counter kind, int64_t place,
                                      const char *name)
{
    g_autofree char *key = g_strdup_printf("%d %" PRId64 " %s", kind, place, name);
    const guint *index = g_hash_table_lookup(parser->indexes, key);
    return index ? &g_array_index(parser->found.counters, struct charm_counter_row, *index) : NULL;
}

/* A reply often quotes the same figures again. Other figures for the same thing are those of another run. */
static void add(struct parser *parser, const struct match *match, struct charm_counter_row row)
{
    bool *is_of_other_run = &parser->is_of_other_run[match->pattern->family];
    if (*is_of_other_run || row.place > MAX_PLACE || row.place < -1)
        return;
    const struct charm_counter_row *old = find(parser, (enum charm_counter)row.kind, row.place, row.name);
    if (!old) {
        g_hash_table_insert(parser->indexes, g_strdup_printf("%d %" PRId64 " %s", (int)row.kind, row.place, row.name),
                            g_memdup(&parser->found.counters->len, sizeof(guint)));
        g_array_append_val(parser->found.counters, row);
    } else if (old->count != row.count || old->processed != row.processed || old->bytes != row.bytes ||
               old->total_ns != row.total_ns) {
        *is_of_other_run = true;
        note(parser, false,
             "Line %" PRId64 " has the statistics of another run, which were left out; import each run by itself.",
             parser->line);
    }
}

/* The runtime's counters have 32 bits, and some are printed with a sign. */
static int64_t counter_at(struct parser *parser, const struct match *match, int index)
{
    int64_t value = (int64_t)match->numbers[index];
    parser->has_wrapped |= value < 0;
    return value < 0 ? value & (WRAP - 1) : value;
}

static void add_pair(struct parser *parser, const struct match *match, int64_t pe, const char *name, int sent,
                     int processed)
{
    add(parser, match,
        (struct charm_counter_row){.kind = *name ? COUNTER_MESSAGES : COUNTER_CHARES,
                                   .place = pe,
                                   .name = name,
                                   .count = counter_at(parser, match, sent),
                                   .processed = counter_at(parser, match, processed)});
}

static void take_pe(struct parser *parser, const struct match *match)
{
    if (match->numbers[0] >= 0)
        add_pair(parser, match, (int64_t)match->numbers[0], "", 1, 2);
}

static void take_total(struct parser *parser, const struct match *match)
{
    add_pair(parser, match, -1, "", 0, 1);
}

static void take_details(struct parser *parser, const struct match *match)
{
    static const char *const names[] = {"",          "to chares",           "creating groups",
                                        "to groups", "creating nodegroups", "to nodegroups"};
    for (int i = 0; match->numbers[0] >= 0 && i < (int)G_N_ELEMENTS(names); i++)
        add_pair(parser, match, (int64_t)match->numbers[0], names[i], 1 + i, 1 + (int)G_N_ELEMENTS(names) + i);
}

static void take_node(struct parser *parser, const struct match *match)
{
    parser->nodes[match->pattern->family] = (int64_t)match->numbers[0];
}

static void add_event(struct parser *parser, const struct match *match, const char *name, int index)
{
    add(parser, match,
        (struct charm_counter_row){.kind = COUNTER_EVENT,
                                   .place = parser->nodes[match->pattern->family],
                                   .name = name,
                                   .count = counter_at(parser, match, index)});
}

static void take_traffic(struct parser *parser, const struct match *match)
{
    const char *name = match->pattern->name;
    add(parser, match,
        (struct charm_counter_row){.kind = strstr(name, "sent") ? COUNTER_SENT : COUNTER_RECEIVED,
                                   .place = parser->nodes[FAMILY_NET],
                                   .name = name,
                                   .count = counter_at(parser, match, 0),
                                   .bytes = counter_at(parser, match, 1)});
}

static void take_packets(struct parser *parser, const struct match *match)
{
    static const char *const names[] = {"packets sent",          "packets sent again",        "packets received",
                                        "acknowledgements sent", "acknowledgements received", "packets acknowledged"};
    for (int i = 0; i < (int)G_N_ELEMENTS(names); i++)
        add_event(parser, match, names[i], i);
}

static void take_event(struct parser *parser, const struct match *match)
{
    take_node(parser, match);
    add_event(parser, match, match->pattern->name, 1);
}

static void take_transactions(struct parser *parser, const struct match *match)
{
    take_node(parser, match);
    add_event(parser, match, "RDMA gets", 1);
    add_event(parser, match, "RDMA puts", 2);
}

static int64_t nanoseconds(double time, double unit_ns)
{
    return count_of(time * unit_ns);
}

static void take_delay(struct parser *parser, const struct match *match)
{
    take_node(parser, match);
    add(parser, match,
        (struct charm_counter_row){.kind = COUNTER_DELAY,
                                   .place = parser->nodes[FAMILY_PROGRESS],
                                   .name = match->pattern->name,
                                   .count = -1,
                                   .total_ns = nanoseconds(match->numbers[1], 1e6),
                                   .longest_ns = nanoseconds(match->numbers[2], 1e6)});
}

static void take_progress(struct parser *parser, const struct match *match)
{
    add(parser, match,
        (struct charm_counter_row){.kind = COUNTER_PROGRESS,
                                   .place = parser->nodes[FAMILY_PROGRESS],
                                   .name = match->name,
                                   .count = counter_at(parser, match, 0),
                                   .total_ns = nanoseconds(match->numbers[1], 1e9),
                                   .longest_ns = nanoseconds(match->numbers[2], 1e9)});
}

#define SMALL_MESSAGES "small messages sent"
#define BUFFER_DELAY "small messages waiting in a buffer"

static const struct pattern patterns[] = {
    {FAMILY_CHARES, "Proc # : \\[ # created , # processed", take_pe, NULL},
    {FAMILY_CHARES, "Total Chares : \\[ # created , # processed", take_total, NULL},
    {FAMILY_CHARES, "\\b#\\s R\\s " SIX " (?s:.{0,40}?)\\bP\\s " SIX, take_details, NULL},
    {FAMILY_NET, "Net Statistics For Node #", take_node, NULL},
    {FAMILY_NET, "Total Msgs Sent : # Total Bytes Sent : #", take_traffic, "messages sent"},
    {FAMILY_NET, "Total Msgs Recv : # Total Bytes Recv : #", take_traffic, "messages received"},
    {FAMILY_NET, "\\[TOTAL\\] " SIX, take_packets, NULL},
    {FAMILY_PROGRESS, NODE "SMSG time in buffer " TIMES, take_delay, BUFFER_DELAY},
    {FAMILY_PROGRESS, NODE "Smsg Msgs \\[ Total : #", take_event, SMALL_MESSAGES},
    {FAMILY_PROGRESS, NODE "SmsgSendCalls \\[ Total : #", take_event, "attempts to send them"},
    {FAMILY_PROGRESS, NODE "Rdma Transaction \\[ count \\(GET/PUT\\) : #\\s #", take_transactions, NULL},
    {FAMILY_PROGRESS, NODE "Rdma time from control arrives to rdma init " TIMES, take_delay, "RDMA waiting to start"},
    {FAMILY_PROGRESS, NODE "Rdma time from init to rdma done " TIMES, take_delay, "RDMA under way"},
    {FAMILY_PROGRESS,
     "\\b((?:Pump|Send|Process)\\w{1,60}+(?:\\s?\\(\\w{1,20}\\))?) : #\\s %\\s %\\s (?:-?nan|-?inf|[0-9])",
     take_progress, NULL},
};

static GRegex *compile(const char *pattern)
{
    g_autoptr(GString) text = g_string_new(NULL);
    for (; *pattern; pattern++) {
        if (*pattern == ' ')
            g_string_append(text, "\\s*+");
        else if (*pattern == '#')
            g_string_append(text, "(-?[0-9]{1,15}+)(?![0-9])");
        else if (*pattern == '%')
            g_string_append(text, "([0-9]{1,9}+\\.[0-9]{1,15}+)");
        else
            g_string_append_c(text, *pattern);
    }
    return g_regex_new(text->str, G_REGEX_RAW | G_REGEX_CASELESS, 0, NULL);
}

static void find_matches(struct parser *parser, GArray *matches, const struct pattern *pattern, const GString *text)
{
    g_autoptr(GRegex) regex = compile(pattern->text);
    g_autoptr(GMatchInfo) info = NULL;
    g_regex_match_full(regex, text->str, (gssize)text->len, 0, 0, &info, NULL);
    for (; g_match_info_matches(info) && matches->len < MAX_MATCHES; g_match_info_next(info, NULL)) {
        struct match match = {.pattern = pattern};
        g_match_info_fetch_pos(info, 0, &match.offset, NULL);
        for (int group = 1, count = 0; group < g_match_info_get_match_count(info); group++) {
            g_autofree char *word = g_match_info_fetch(info, group);
            if (g_ascii_isalpha(word[0]))
                match.name = g_string_chunk_insert_const(parser->found.texts, g_strdelimit(word, "\t\r\n", ' '));
            else
                match.numbers[count++] = g_ascii_strtod(word, NULL);
        }
        g_array_append_val(matches, match);
    }
}

static int compare_matches(const void *a, const void *b)
{
    return ((const struct match *)a)->offset - ((const struct match *)b)->offset;
}

/* No pattern holds any of these, nor anything beyond ASCII, such as the spaces of web pages. */
static void blank_quoting(GString *text)
{
    for (char *at = text->str; at < text->str + text->len; at++)
        if (*at == '\0' || *at == '>' || *at == '|' || *at == '#' || (unsigned char)*at >= 0x80)
            *at = ' ';
    g_string_append_c(text, '\n');
}

/* The lines that give these times leave their counts to others. */
static void count_delays(const struct parser *parser)
{
    for (guint i = 0; i < parser->found.counters->len; i++) {
        struct charm_counter_row *row = &g_array_index(parser->found.counters, struct charm_counter_row, i);
        if (row->kind != COUNTER_DELAY)
            continue;
        bool is_small = g_str_equal(row->name, BUFFER_DELAY);
        const struct charm_counter_row *first =
            find(parser, COUNTER_EVENT, row->place, is_small ? SMALL_MESSAGES : "RDMA gets");
        const struct charm_counter_row *second = is_small ? NULL : find(parser, COUNTER_EVENT, row->place, "RDMA puts");
        if (first)
            row->count = first->count + (second ? second->count : 0);
    }
}

static void check_chares(struct parser *parser)
{
    int64_t created = 0, processed = 0, listed = 0, *pe_count = &parser->found.pe_count;
    for (guint i = 0; i < parser->found.counters->len; i++) {
        const struct charm_counter_row *row = &g_array_index(parser->found.counters, struct charm_counter_row, i);
        if (row->kind != COUNTER_CHARES || row->place < 0)
            continue;
        created = add_saturating(created, row->count);
        processed = add_saturating(processed, row->processed);
        *pe_count = MAX(*pe_count, row->place + 1);
        listed++;
    }
    struct charm_counter_row *total = find(parser, COUNTER_CHARES, -1, "");
    bool adds_up = total && (created - total->count) % WRAP == 0 && (processed - total->processed) % WRAP == 0;
    int64_t absent = 0;
    while (absent < *pe_count && find(parser, COUNTER_CHARES, absent, ""))
        absent++;
    if (adds_up && created >= total->count && processed >= total->processed) {
        total->count = created;
        total->processed = processed;
    }
    if (listed < *pe_count)
        note(parser, true,
             "The line of PE %" PRId64 " is missing: only %" PRId64 " of at least %" PRId64 " PEs are listed.", absent,
             listed, *pe_count);
    else if (total && !adds_up)
        note(parser, true,
             "The %" PRId64 " PEs that are listed don't add up to the total: lines are missing or were changed.",
             listed);
    else if (!total && listed > 0)
        note(parser, true,
             "The line `Total Chares` is missing, so the output is cut short and later PEs may be missing too.");
    /* Without a total that confirms it, the last PE that is listed need not be the last. */
    if (!total || (!adds_up && listed == *pe_count))
        *pe_count = 0;
}

struct charm_statistics charm_statistics_parse(GString *text)
{
    g_autoptr(GHashTable) indexes = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    struct parser parser = {
        .found = {.counters = g_array_new(FALSE, FALSE, sizeof(struct charm_counter_row)),
                  .notes = g_array_new(FALSE, FALSE, sizeof(struct note_row)),
                  .texts = g_string_chunk_new(1024)},
        .indexes = indexes,
        .nodes = {-1, -1, -1},
        .line = 1,
    };
    blank_quoting(text);
    g_autoptr(GArray) matches = g_array_new(FALSE, FALSE, sizeof(struct match));
    for (size_t i = 0; i < G_N_ELEMENTS(patterns); i++)
        find_matches(&parser, matches, &patterns[i], text);
    g_array_sort(matches, compare_matches);
    for (guint i = 0, at = 0; i < matches->len; i++) {
        const struct match *match = &g_array_index(matches, struct match, i);
        for (; at < (guint)match->offset; at++)
            parser.line += text->str[at] == '\n';
        match->pattern->take(&parser, match);
    }
    count_delays(&parser);
    check_chares(&parser);
    if (parser.has_wrapped)
        note(&parser, false,
             "Some counters are negative because they have only 32 bits; they were taken to have overflowed once.");
    return parser.found;
}

void charm_statistics_clear(struct charm_statistics *statistics)
{
    g_array_unref(statistics->counters);
    g_array_unref(statistics->notes);
    g_string_chunk_free(statistics->texts);
}
