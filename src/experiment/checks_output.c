/* Applies checks to a trial's output, line by line, in constant memory. */
#include "experiment/checks.h"

#include "experiment/record.h"
#include "experiment/typed.h"

#include <math.h>
#include <string.h>
#include <unistd.h>

enum {
    LINE_BYTES_MAX = 1 << 16, /* a longer line is read in parts, which end at a blank if there is one */
    VALUE_BYTES_MAX = 200,
    TAIL_BYTES = 4096,
};

struct finding {
    const struct check *check;
    char *value;    /* of the last match; NULL if there was none */
    char *fault;    /* of the first match that failed, if every one must pass */
    bool is_sought; /* in the file that is being read */
};

bool check_only_notes(const struct check *check)
{
    return !check->is_merit && !check->equals && isinf(check->least) && isinf(check->most) &&
           g_regex_get_capture_count(check->regex) > 0;
}

/* A checksum may have more digits than a double. NULL if TEXT is not a whole number without a sign. */
static char *digits_of(const char *text)
{
    if (text[strspn(text, "0123456789,")])
        return NULL;
    GString *digits = g_string_new(NULL);
    for (text += strspn(text, "0"); *text; text++)
        g_string_append_len(digits, text, *text != ',');
    return g_string_free(digits, FALSE);
}

static bool is_equal(const struct check *check, const char *value)
{
    double number, expected;
    if (!typed_number(value, &number) || !typed_number(check->equals, &expected))
        return strcmp(value, check->equals) == 0;
    g_autofree char *digits = digits_of(value);
    g_autofree char *expected_digits = digits_of(check->equals);
    if (digits && expected_digits && check->tolerance == 0)
        return strcmp(digits, expected_digits) == 0;
    return fabs(number - expected) <= check->tolerance * (1 + 1e-9);
}

/* NULL if VALUE passes, else why not. */
static char *check_judge(const struct check *check, const char *value)
{
    double number = 0;
    if (check->is_forbidden)
        return g_strdup_printf("%s has \"%s\"", check->file ?: "the output", check->sought);
    if (check->equals && !is_equal(check, value))
        return check->tolerance > 0 ? g_strdup_printf("\"%s\" is %s, not within %.3g of %s", check->name, value,
                                                      check->tolerance, check->equals)
                                    : g_strdup_printf("\"%s\" is %s, not %s", check->name, value, check->equals);
    if ((check->is_merit || isfinite(check->least) || isfinite(check->most)) && !typed_number(value, &number))
        return g_strdup_printf("\"%s\" is %s, which is no number", check->name, value);
    if (number < check->least || number > check->most)
        return g_strdup_printf("\"%s\" is %s, %s %.15g", check->name, value, number < check->least ? "below" : "above",
                               number < check->least ? check->least : check->most);
    return NULL;
}

static void match_line(struct finding *finding, const char *line, size_t length)
{
    const struct check *check = finding->check;
    g_autoptr(GMatchInfo) match = NULL;
    for (g_regex_match_full(check->regex, line, (gssize)length, 0, 0, &match, NULL); g_match_info_matches(match);
         g_match_info_next(match, NULL)) {
        g_autofree char *value = g_match_info_fetch(match, g_regex_get_capture_count(check->regex) > 0);
        g_free(finding->value);
        finding->value = g_strstrip(g_strndup(value ?: "", VALUE_BYTES_MAX));
        if (check->takes_every && !finding->fault)
            finding->fault = check_judge(check, finding->value);
    }
}

/* Takes out zeros and the codes for colours, whose digits are no figures. Returns the new length. */
static size_t clean_line(char *line, size_t length)
{
    if (!memchr(line, '\0', length) && !memchr(line, '\033', length))
        return length;
    size_t kept = 0;
    for (size_t i = 0; i < length; i++) {
        if (line[i] == '\033' && i + 1 < length && line[i + 1] == '[')
            for (i += 2; i < length && line[i] < '@' && line[i] >= ' ';)
                i++;
        else if (line[i])
            line[kept++] = line[i];
        else
            line[kept++] = ' ';
    }
    return kept;
}

static void take_line(struct finding *findings, guint count, char *line, size_t length)
{
    length = clean_line(line, length);
    for (guint i = 0; length > 0 && i < count; i++)
        if (findings[i].is_sought)
            match_line(&findings[i], line, length);
}

static void scan(const char *path, struct finding *findings, guint count)
{
    int fd = record_open_file(path, NULL);
    if (fd < 0)
        return;
    g_autofree char *buffer = g_malloc(LINE_BYTES_MAX);
    size_t held = 0;
    for (ssize_t got; (got = read(fd, buffer + held, LINE_BYTES_MAX - held)) > 0;) {
        size_t start = 0, end = held + (size_t)got;
        for (size_t i = held; i < end; i++) {
            if (buffer[i] == '\n' || buffer[i] == '\r') {
                take_line(findings, count, buffer + start, i - start);
                start = i + 1;
            }
        }
        if (start == 0 && end == LINE_BYTES_MAX) {
            const char *blank = memrchr(buffer + end / 2, ' ', end / 2);
            start = blank ? (size_t)(blank - buffer) : end;
            take_line(findings, count, buffer, start);
        }
        held = end - start;
        memmove(buffer, buffer + start, held);
    }
    take_line(findings, count, buffer, held);
    close(fd);
}

/* Reads PATH for the checks of FILE. A fallback serves only those that have found nothing, or must see everything. */
static void seek(struct finding *findings, guint count, const char *file, const char *path, bool is_fallback)
{
    bool is_needed = false;
    for (guint i = 0; i < count; i++) {
        const struct check *check = findings[i].check;
        findings[i].is_sought =
            g_strcmp0(check->file, file) == 0 && (!is_fallback || !findings[i].value || check->takes_every);
        is_needed |= findings[i].is_sought;
    }
    if (is_needed)
        scan(path, findings, count);
}

static char *conclude(struct finding *finding, const char *directory, struct trial *trial)
{
    const struct check *check = finding->check;
    g_autofree char *path = check->file ? g_build_filename(directory, check->file, NULL) : NULL;
    if (path && !g_file_test(path, G_FILE_TEST_IS_REGULAR))
        return g_strdup_printf("it wrote no %s", check->file);
    if (!finding->value)
        return check->is_forbidden ? NULL
                                   : g_strdup_printf("%s has no %s\"%s\"", check->file ?: "the output",
                                                     check->is_merit ? "figure of merit at " : "", check->sought);
    double number;
    if (check->is_merit && typed_number(finding->value, &number))
        trial->measures[TRIAL_MERIT] = number;
    else if (!check->is_merit && g_regex_get_capture_count(check->regex) > 0)
        named_texts_set(trial->results, check->name, finding->value);
    return g_steal_pointer(&finding->fault) ?: check_judge(check, finding->value);
}

void checks_apply(const GPtrArray *checks, const char *const outputs[2], const char *directory, struct trial *trial)
{
    g_autofree struct finding *findings = g_new0(struct finding, checks->len);
    g_autoptr(GHashTable) files = g_hash_table_new(g_str_hash, g_str_equal);
    for (guint i = 0; i < checks->len; i++)
        findings[i].check = checks->pdata[i];
    seek(findings, checks->len, NULL, outputs[0], false);
    seek(findings, checks->len, NULL, outputs[1], true);
    for (guint i = 0; i < checks->len; i++) {
        char *file = findings[i].check->file;
        g_autofree char *path = file ? g_build_filename(directory, file, NULL) : NULL;
        if (file && g_hash_table_add(files, file))
            seek(findings, checks->len, file, path, false);
    }
    for (guint i = 0; i < checks->len; i++) {
        g_autofree char *fault = conclude(&findings[i], directory, trial);
        if (fault && trial->status == TRIAL_OK) {
            trial->status = TRIAL_INCORRECT;
            trial->reason = g_steal_pointer(&fault);
        }
        g_free(findings[i].value);
        g_free(findings[i].fault);
    }
}

char *checks_last_line(const char *path)
{
    int fd = record_open_file(path, NULL);
    if (fd < 0)
        return NULL;
    char tail[TAIL_BYTES + 1];
    off_t size = lseek(fd, 0, SEEK_END);
    ssize_t got = pread(fd, tail, TAIL_BYTES, MAX(size - TAIL_BYTES, 0));
    close(fd);
    tail[clean_line(tail, (size_t)MAX(got, 0))] = '\0';
    g_auto(GStrv) lines = g_strsplit_set(tail, "\r\n", -1);
    for (guint i = g_strv_length(lines); i-- > 0;)
        if (strpbrk(lines[i], G_CSET_a_2_z G_CSET_A_2_Z))
            return g_strndup(g_strstrip(lines[i]), VALUE_BYTES_MAX);
    return NULL;
}
