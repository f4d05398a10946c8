#include "experiment/typed.h"

#include <math.h>
#include <string.h>

enum {
    WORD_BYTES_MAX = 64,
    LISTED_MAX = 30,
};

#define YEAR_S (366 * 86400.0)

bool typed_number(const char *text, double *number)
{
    if (!g_regex_match_simple("^\\s*[-+]?(([1-9]\\d{0,2}(,\\d{3})+|\\d+)(\\.\\d*)?|\\.\\d+)([eEdD][-+]?\\d+)?\\s*$",
                              text, G_REGEX_RAW, 0))
        return false;
    g_autoptr(GString) plain = g_string_new(NULL);
    for (; *text; text++)
        if (*text != ',')
            g_string_append_c(plain, g_ascii_isalpha(*text) ? 'e' : *text);
    *number = g_ascii_strtod(plain->str, NULL);
    return isfinite(*number);
}

static double unit_seconds(const char *name, size_t length)
{
    static const struct {
        const char *names;
        double seconds;
    } units[] = {{" ms msec ", 1e-3},
                 {" s sec secs second seconds ", 1},
                 {" m min mins minute minutes ", 60},
                 {" h hr hrs hour hours ", 3600},
                 {" d day days ", 86400}};
    g_autofree char *word = g_strdup_printf(" %.*s ", (int)length, name);
    for (size_t i = 0; i < G_N_ELEMENTS(units); i++)
        if (strcasestr(units[i].names, word))
            return units[i].seconds;
    return NAN;
}

static double sum_of_parts(const char *text)
{
    double seconds = 0;
    while (*text) {
        size_t digits = strspn(text, "0123456789.");
        g_autofree char *amount = g_strndup(text, digits);
        text += digits + strspn(text + digits, " ");
        size_t letters = strspn(text, G_CSET_a_2_z G_CSET_A_2_Z);
        double number;
        if (!typed_number(amount, &number) || letters == 0)
            return NAN;
        seconds += number * unit_seconds(text, letters);
        text += letters + strspn(text + letters, " ");
    }
    return seconds;
}

bool typed_duration(const char *text, double *seconds)
{
    if (g_regex_match_simple("^\\d+(:[0-5]\\d){1,2}$", text, G_REGEX_RAW, 0)) {
        g_auto(GStrv) parts = g_strsplit(text, ":", -1);
        *seconds = 0;
        for (char **part = parts; *part; part++)
            *seconds = *seconds * 60 + g_ascii_strtod(*part, NULL);
    } else if (!typed_number(text, seconds)) {
        *seconds = sum_of_parts(text);
    }
    return *seconds > 0 && *seconds <= YEAR_S;
}

bool typed_switch(const char *text, bool *is_on)
{
    static const char *const on[] = {"yes", "true", "on", "y", "1", NULL};
    static const char *const off[] = {"no", "false", "off", "n", "0", NULL};
    g_autofree char *lower = g_ascii_strdown(text, -1);
    *is_on = g_strv_contains(on, lower);
    return *is_on || g_strv_contains(off, lower);
}

/* Letters added, dropped, replaced or swapped. */
static size_t edits_between(const char *a, const char *b)
{
    size_t a_length = strlen(a), b_length = strlen(b), edits[WORD_BYTES_MAX + 1][WORD_BYTES_MAX + 1];
    if (a_length > WORD_BYTES_MAX || b_length > WORD_BYTES_MAX)
        return G_MAXSIZE;
    for (size_t i = 0; i <= a_length; i++) {
        for (size_t j = 0; j <= b_length; j++) {
            size_t best = i + j;
            if (i > 0 && j > 0)
                best = MIN(MIN(edits[i - 1][j], edits[i][j - 1]) + 1,
                           edits[i - 1][j - 1] + (g_ascii_tolower(a[i - 1]) != g_ascii_tolower(b[j - 1])));
            if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1])
                best = MIN(best, edits[i - 2][j - 2] + 1);
            edits[i][j] = best;
        }
    }
    return edits[a_length][b_length];
}

const char *typed_nearest(const char *text, const char *const *words, size_t count)
{
    const char *nearest = NULL;
    size_t fewest = (strlen(text) + 2) / 3 + 1;
    for (size_t i = 0; i < count; i++) {
        size_t edits = edits_between(text, words[i]);
        if (strlen(text) >= 4 && strlen(words[i]) >= 4 && (strstr(words[i], text) || strstr(text, words[i])))
            edits = MIN(edits, 2);
        if (edits < fewest && edits < MAX(strlen(text), strlen(words[i]))) {
            fewest = edits;
            nearest = words[i];
        }
    }
    return nearest;
}

char *typed_suggestion(const char *text, const char *const *words, size_t count)
{
    const char *nearest = typed_nearest(text, words, count);
    if (nearest)
        return g_strdup_printf("did you mean %s?", nearest);
    GString *list = g_string_new(count == 0 ? "there are none" : count == 1 ? "there is only " : "there are ");
    for (size_t i = 0; i < MIN(count, LISTED_MAX); i++)
        g_string_append_printf(list, "%s%s", i == 0 ? "" : i + 1 < count ? ", " : " and ", words[i]);
    return g_string_free(list, FALSE);
}
