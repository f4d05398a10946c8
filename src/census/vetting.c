/* A run is its user's to write, so nothing in it is believed that could upset the sums of a whole site. */
#include "census/extract.h"

#include <math.h>

#define MEND(field) mend_text(field, sizeof(field))

static const double day_s = 86400;
static const double earliest_s = 946684800; /* the year 2000 */
static const double longest_days = 366;
static const double threads_per_host_max = 16384;
static const double hosts_max = 65536;
static const double count_max = 1e19;
static const double high_max_s = 1e15;

/* A text that was cut may end within a character. */
static void mend_text(char *text, size_t size)
{
    text[size - 1] = '\0';
    for (const char *bad; !g_utf8_validate(text, -1, &bad);)
        text[bad - text] = '?';
}

static bool is_sound(struct amount amount, double value_max, double high_max)
{
    return amount.low >= 0 && amount.low <= amount.value && amount.value <= amount.high && amount.value <= value_max &&
           amount.high <= high_max && amount.doubts <= (AMOUNT_ESTIMATED | AMOUNT_PARTIAL);
}

static void mend_texts(struct extract *extract)
{
    char *words[] = {extract->launch,  extract->host,   extract->scheduler, extract->cluster,
                     extract->project, extract->job_id, extract->array_id,  extract->array_index};
    for (size_t i = 0; i < G_N_ELEMENTS(words); i++)
        mend_text(words[i], EXTRACT_WORD_BYTES);
    for (uint32_t i = 0; i < extract->application_count; i++)
        MEND(extract->applications[i].name);
    for (struct extract_row *row = extract->rows; row < extract->rows + extract->row_count; row++) {
        MEND(row->name);
        MEND(row->library);
        MEND(row->sizes);
    }
}

static bool has_sound_figures(const struct extract *extract)
{
    double most_s = (extract->end_s - extract->start_s + 1) * threads_per_host_max * extract->host_count, sum_s = 0;
    for (uint32_t i = 0; i < extract->application_count; i++) {
        sum_s += extract->applications[i].time.value;
        if (!is_sound(extract->applications[i].time, most_s, high_max_s) || sum_s > most_s)
            return false;
    }
    for (const struct extract_row *row = extract->rows; row < extract->rows + extract->row_count; row++) {
        if (row->application >= extract->application_count || row->kind >= KIND_APPLICATION ||
            !is_sound(row->time, most_s, high_max_s) || !is_sound(row->calls, count_max, INFINITY))
            return false;
    }
    return is_sound(extract->cpu, high_max_s, high_max_s) && is_sound(extract->peak_bytes, count_max, count_max) &&
           extract->host_count <= hosts_max && extract->process_count >= 0 && extract->process_count <= G_MAXINT32 &&
           extract->unmeasured_count >= 0 && extract->unmeasured_count <= G_MAXINT32;
}

static const char *find_fault(struct extract *extract, double now_s)
{
    if (extract->application_count > EXTRACT_APPLICATIONS_MAX || extract->state >= STATE_COUNT)
        return "it was not read in order";
    mend_texts(extract);
    if (extract->application_count == 0)
        return "";
    if (*extract->launch == '\0' || extract->host_count == 0)
        return "its beginning is lost";
    if (!(extract->start_s >= earliest_s && extract->end_s >= extract->start_s && extract->end_s <= now_s + day_s &&
          extract->end_s - extract->start_s <= longest_days * day_s))
        return "its dates are impossible";
    return has_sound_figures(extract) ? "" : "its figures are impossible";
}

void extract_vet(struct extract *extract, double now_s)
{
    MEND(extract->failure);
    if (*extract->failure == '\0')
        g_strlcpy(extract->failure, find_fault(extract, now_s), sizeof extract->failure);
}
