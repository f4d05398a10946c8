#include "experiment/placeholders.h"

#include "experiment/experiment.h"
#include "experiment/typed.h"
#include "render/words.h"

#include <string.h>

#define NAME_START G_CSET_a_2_z G_CSET_A_2_Z "_"
#define VARIABLE_REST NAME_START G_CSET_DIGITS

enum {
    FILLED_BYTES_MAX = 1 << 20
};

/* What stands at one place of a text. */
struct piece {
    size_t length;     /* of the text that it takes up */
    const char *value; /* NULL unless it is a placeholder */
    bool is_several;   /* {name...} */
    size_t skipped;    /* the braces on either side that are not meant literally */
};

static size_t name_length(const char *text)
{
    return *text && strchr(NAME_START, *text) ? strspn(text, VARIABLE_REST "-") : 0;
}

bool placeholder_is_name(const char *text)
{
    return *text && name_length(text) == strlen(text);
}

static bool refuse_name(const struct scope *scope, const struct node *node, const char *name, GError **error)
{
    g_autofree const char **names = g_new(const char *, scope->values->len);
    for (guint i = 0; i < scope->values->len; i++)
        names[i] = ((const struct named_text *)scope->values->pdata[i])->name;
    g_autofree char *suggestion = typed_suggestion(name, names, scope->values->len);
    return node_refuse(node, error, "{%s}: no parameter has this name (write {{%s}} for the braces themselves); %s",
                       name, name, suggestion);
}

/* {name}; and for a known name also ${name} and {{ name }}, which people bring from other tools. */
static bool read_piece(const struct scope *scope, const struct node *node, const char *at, bool is_strict,
                       struct piece *piece, GError **error)
{
    *piece = (struct piece){.length = 1};
    size_t dollars = *at == '$', braces = strspn(at + dollars, "{");
    if (braces == 0 || braces > 2)
        return true;
    const char *start = at + dollars + braces, *end = start + strspn(start, " ");
    g_autofree char *name = g_strndup(end, name_length(end));
    end += strlen(name);
    bool is_bare = end == start + strlen(name) && *end != ' ', is_several = g_str_has_prefix(end, "...");
    end += is_several ? 3 : 0;
    end += strspn(end, " ");
    if (!*name || strspn(end, "}") < braces)
        return true;
    const char *value = named_texts_get(scope->values, name);
    size_t length = (size_t)(end - at) + braces;
    if (value && (strcmp(name, "here") != 0 || (dollars == 0 && braces == 1 && is_bare))) {
        g_hash_table_add(scope->used, g_steal_pointer(&name));
        *piece = (struct piece){length, value, is_several, 0};
    } else if (is_bare && is_strict && dollars + braces == 1) {
        return refuse_name(scope, node, name, error);
    } else if (dollars == 0 || braces == 1) {
        *piece = (struct piece){.length = length, .skipped = braces == 2 && is_bare};
    }
    return true;
}

static void append_value(GString *out, const char *value, enum filling filling)
{
    g_autofree char *escaped = filling == FILLING_PATTERN ? g_regex_escape_string(value, -1) : NULL;
    for (const char *at = escaped ?: value; *at; at++)
        g_string_append_len(out, *at == '$' ? "$$" : at, 1 + (*at == '$' && filling == FILLING_VARIABLE));
}

static bool is_single(const struct node *node, GError **error)
{
    return node->kind == NODE_TEXT ||
           node_refuse(node, error, "a single value belongs here; if this is one, put it in 'quotes'");
}

static bool is_short(const struct node *node, const GString *out, GError **error)
{
    return out->len <= FILLED_BYTES_MAX || node_refuse(node, error, "with its values put in, this is too long");
}

static char *fill_text(const struct scope *scope, const struct node *node, const char *text, enum filling filling,
                       GError **error)
{
    g_autoptr(GString) out = g_string_new(NULL);
    struct piece piece;
    for (const char *at = text; *at; at += piece.length) {
        if (!read_piece(scope, node, at, filling != FILLING_PATTERN, &piece, error) || !is_short(node, out, error))
            return NULL;
        if (piece.value)
            append_value(out, piece.value, filling);
        else
            g_string_append_len(out, at + piece.skipped, (gssize)(piece.length - 2 * piece.skipped));
    }
    return g_strdup(out->str);
}

char *placeholders_fill(const struct scope *scope, const struct node *node, enum filling filling, GError **error)
{
    return is_single(node, error) ? fill_text(scope, node, node->text, filling, error) : NULL;
}

static char **split(const struct node *node, const char *text, GError **error)
{
    char **words = NULL;
    if (!text[strspn(text, " \t\n")])
        return g_new0(char *, 1);
    if (!g_shell_parse_argv(text, NULL, &words, NULL))
        node_refuse(node, error, "%s: a quote is not closed; close it, or write the words as a list", text);
    return words;
}

static bool add_word(const struct scope *scope, const struct node *node, const char *word, GPtrArray *words,
                     GError **error)
{
    struct piece piece;
    if (!read_piece(scope, node, word, true, &piece, error))
        return false;
    if (piece.is_several && !word[piece.length]) {
        g_auto(GStrv) several = split(node, piece.value, error);
        for (char **next = several; next && *next; next++)
            g_ptr_array_add(words, g_strdup(*next));
        return several != NULL;
    }
    char *filled = fill_text(scope, node, word, FILLING_PLAIN, error);
    if (filled)
        g_ptr_array_add(words, filled);
    return filled != NULL;
}

static char *without_quotations(const struct node *node)
{
    g_autoptr(GRegex) quoted =
        g_regex_new("\\\\.|'[^']*'|\"(\\\\.|[^\"\\\\])*\"", G_REGEX_RAW | G_REGEX_DOTALL, 0, NULL);
    return g_strstrip(g_regex_replace_literal(quoted, node->text, -1, 0, "_", 0, NULL) ?: g_strdup(""));
}

bool placeholders_expects_shell(const struct node *command)
{
    g_autofree char *bare = without_quotations(command);
    return g_regex_match_simple("(^|\\s)~/|\\$[A-Za-z_]|\\*", bare, G_REGEX_RAW, 0);
}

/* Without a shell, such signs would reach the program as arguments, and it would seem to have run as meant. */
static bool needs_no_shell(const struct node *node, GError **error)
{
    g_autofree char *bare = without_quotations(node);
    if (g_regex_match_simple("^\\w+=", bare, G_REGEX_RAW, 0))
        return node_refuse(node, error, "%.*s: no shell runs the command, so put variables under `environment:`",
                           (int)strcspn(bare, "="), bare);
    if (strstr(bare, "\xC2\xA0"))
        return node_refuse(node, error, "the command has a no-break space, as pasted text may; type a plain one");
    if (strchr(bare, '\n'))
        return node_refuse(node, error,
                           "the command has several lines; add `shell: true` for a script, or begin a "
                           "long command with `>` instead of `|`");
    if (g_regex_match_simple("(^|\\s)([0-9&]?[<>]|\\|)|\\s(&&|&)(\\s|$)|;(\\s|$)|\\$\\(|`", bare, G_REGEX_RAW, 0))
        return node_refuse(node, error,
                           "the command has one of | < > && ; $( and no shell runs it; add `shell: true`, "
                           "or put the sign in quotes if it is an argument");
    return true;
}

/* So that {{ name }} is not split into three words. */
static char *without_inner_spaces(const struct scope *scope, const struct node *node)
{
    GString *out = g_string_new(NULL);
    struct piece piece;
    for (const char *at = node->text; *at; at += piece.length) {
        read_piece(scope, node, at, false, &piece, NULL);
        for (size_t i = 0; i < piece.length; i++)
            if (!piece.value || at[i] != ' ')
                g_string_append_c(out, at[i]);
    }
    return g_string_free(out, FALSE);
}

static char **finish_words(GPtrArray *words)
{
    char **all = g_new0(char *, words->len + 1);
    for (guint i = 0; i < words->len; i++)
        all[i] = g_steal_pointer(&words->pdata[i]);
    return all;
}

char **placeholders_fill_words(const struct scope *scope, const struct node *node, GError **error)
{
    g_autoptr(GPtrArray) words = g_ptr_array_new_with_free_func(g_free);
    if (node->kind == NODE_LIST) {
        for (guint i = 0; i < node->items->len; i++)
            if (!is_single(node_item(node, i), error) ||
                !add_word(scope, node_item(node, i), node_item(node, i)->text, words, error))
                return NULL;
        return finish_words(words);
    }
    if (!is_single(node, error) || !needs_no_shell(node, error))
        return NULL;
    g_autofree char *text = without_inner_spaces(scope, node);
    g_auto(GStrv) typed = split(node, text, error);
    for (char **word = typed; word && *word; word++)
        if (!add_word(scope, node, *word, words, error))
            return NULL;
    return typed ? finish_words(words) : NULL;
}

struct script {
    GString *text;
    GPtrArray *words;
    char quote; /* the one that is open, or 0 */
    bool is_escaped, is_comment;
};

static void script_add_text(struct script *script, const char *text, size_t length)
{
    for (size_t i = 0; i < length; i++) {
        GString *out = script->text;
        bool begins_word = out->len == 0 || g_ascii_isspace(out->str[out->len - 1]), was_escaped = script->is_escaped;
        script->is_escaped = !was_escaped && text[i] == '\\' && script->quote != '\'';
        if (script->is_comment || (!script->quote && begins_word && text[i] == '#'))
            script->is_comment = text[i] != '\n';
        else if (!was_escaped && !script->quote && strchr("'\"", text[i]))
            script->quote = text[i];
        else if (!was_escaped && text[i] == script->quote)
            script->quote = 0;
        g_string_append_c(out, text[i]);
    }
}

static void script_add_value(struct script *script, const char *value)
{
    g_autofree char *quoted = words_quoted(value);
    if (strcmp(quoted, value) == 0) {
        script_add_text(script, value, strlen(value));
        return;
    }
    g_ptr_array_add(script->words, g_strdup(value));
    g_string_append_printf(script->text, "%s${%u}%s",
                           script->quote == '\'' ? "'\""
                           : script->quote       ? ""
                                                 : "\"",
                           script->words->len - 4,
                           script->quote == '\'' ? "\"'"
                           : script->quote       ? ""
                                                 : "\"");
}

static bool script_add_piece(struct script *script, const struct node *node, const char *at, const struct piece *piece,
                             GError **error)
{
    if (!piece->value) {
        script_add_text(script, at + piece->skipped, piece->length - 2 * piece->skipped);
    } else if (!piece->is_several) {
        script_add_value(script, piece->value);
    } else {
        g_auto(GStrv) several = split(node, piece->value, error);
        for (char **word = several; word && *word; word++) {
            script_add_text(script, " ", word != several);
            script_add_value(script, *word);
        }
        return several != NULL;
    }
    return true;
}

char **placeholders_fill_script(const struct scope *scope, const struct node *node, GError **error)
{
    if (node->kind != NODE_TEXT) {
        node_refuse(node, error, "with `shell: true` a command is one text, not a list of words");
        return NULL;
    }
    g_autoptr(GString) text = g_string_new(NULL);
    g_autoptr(GPtrArray) words = g_ptr_array_new_with_free_func(g_free);
    const char *const first[] = {"/bin/sh", "-c", NULL, "sh"};
    for (size_t i = 0; i < G_N_ELEMENTS(first); i++)
        g_ptr_array_add(words, g_strdup(first[i]));
    struct script script = {.text = text, .words = words};
    struct piece piece;
    for (const char *at = node->text; *at; at += piece.length)
        if (!read_piece(scope, node, at, true, &piece, error) || !script_add_piece(&script, node, at, &piece, error) ||
            !is_short(node, text, error))
            return NULL;
    words->pdata[2] = g_strdup(text->str);
    if (words->len == G_N_ELEMENTS(first))
        g_ptr_array_set_size(words, 3);
    return finish_words(words);
}

char *placeholders_escape(const char *text, const GPtrArray *kept)
{
    GString *out = g_string_new(NULL);
    for (const char *at = text; *at; at++) {
        size_t length = *at == '{' ? name_length(at + 1) : 0;
        g_autofree char *name = g_strndup(at + 1, length);
        length += length > 0 && g_str_has_prefix(at + 1 + length, "...") ? 3 : 0;
        if (length == 0 || at[1 + length] != '}' || named_texts_get(kept, name)) {
            g_string_append_c(out, *at);
            continue;
        }
        g_string_append_printf(out, "{%.*s}", (int)length + 2, at);
        at += length + 1;
    }
    return g_string_free(out, FALSE);
}

char *placeholders_expand_variables(const char *text)
{
    GString *out = g_string_new(NULL);
    while (*text) {
        size_t braces = *text == '$' && text[1] == '{';
        size_t length = *text == '$' && name_length(text + 1 + braces) ? strspn(text + 1 + braces, VARIABLE_REST) : 0;
        if (length == 0 || (braces && text[2 + length] != '}')) {
            g_string_append_c(out, *text);
            text += 1 + g_str_has_prefix(text, "$$");
            continue;
        }
        g_autofree char *name = g_strndup(text + 1 + braces, length);
        /* These are the loader's, and mean something only if they reach it. */
        static const char *const loaders[] = {"ORIGIN", "LIB", "PLATFORM", NULL};
        if (!g_getenv(name) && g_strv_contains(loaders, name))
            g_string_append_len(out, text, (gssize)(1 + length + 2 * braces));
        else
            g_string_append(out, g_getenv(name) ?: "");
        text += 1 + length + 2 * braces;
    }
    return g_string_free(out, FALSE);
}
