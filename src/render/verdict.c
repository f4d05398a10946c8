/* The verdict in words. They also go into JSON, so an estimate is "about" rather than marked. */
#include "render/verdict.h"

#include "render/charm.h"
#include "render/mpi.h"
#include "render/openmp.h"
#include "render/words.h"

#include <inttypes.h>
#include <math.h>

/* A first loss that is less of all is not called the reason for all. */
#define SOLE_SHARE 0.8

const char *about(enum quality quality)
{
    return quality == QUALITY_EXACT ? "" : "about ";
}

const char *percent_of(struct page *page, double share)
{
    return share < 0.095 ? page_keep(page, words_percent(share)) : page_format(page, "%ld%%", lround(100 * share));
}

const char *factor_of(struct page *page, struct figure ratio)
{
    long hundredths = lround(100 * ratio.value), tenths = lround(10 * ratio.value);
    if (hundredths < 150)
        return page_format(page, "%s%ld.%02ldx", about(ratio.quality), hundredths / 100, hundredths % 100);
    return page_format(page, "%s%ld.%ldx", about(ratio.quality), tenths / 10, tenths % 10);
}

static const char *with_hint(struct page *page, const char *text, uint32_t function)
{
    const char *hint = brief_hint(page, function);
    return *hint ? page_format(page, "%s (%s)", text, hint) : text;
}

/* " in MPI_Wait at x.c:1", or ", longest in ..." if there are other such sites. */
static const char *where_of(struct page *page, const struct loss *loss)
{
    if (!loss->site.name)
        return "";
    return page_format(page, "%s in %s", loss->site_dominates ? "" : ", longest",
                       with_hint(page, describe_site(page, &loss->site), loss->site.caller));
}

static const char *code_of(struct page *page, const struct mpi_code *code)
{
    return with_hint(page, describe_code(page, code), code->kind == CODE_FUNCTION ? code->function : code->site.caller);
}

static const char *tell_imbalance(struct page *page, const struct loss *loss)
{
    if (loss->rank < 0)
        return "the load is uneven";
    const char *rank = describe_rank(page, loss->world, loss->rank), *factor = factor_of(page, loss->ratio);
    const char *work = page_format(page, "works %s as long as the mean", factor);
    if (loss->ratio_is_of_code)
        work = page_format(page, "spends %s the mean in %s", factor, code_of(page, &loss->code));
    else if (loss->code.kind != CODE_UNKNOWN)
        work = page_format(page, "%s, the extra time going to %s", work, code_of(page, &loss->code));
    bool is_pair = page->explanation->mpi->size == 2;
    if (!loss->site.name)
        return page_format(page, "rank %s %s, and the %s early", rank, work, is_pair ? "other ends" : "others end");
    return page_format(page, "rank %s %s, and the %s%s", rank, work, is_pair ? "other waits" : "others wait",
                       where_of(page, loss));
}

static const char *tell_serialisation(struct page *page, const struct loss *loss)
{
    const char *text = page_format(page, "the ranks take turns, and wait for each other%s", where_of(page, loss));
    if (loss->rank >= 0)
        text = page_format(page, "%s, mostly for rank %s", text, describe_rank(page, loss->world, loss->rank));
    if (loss->code.kind == CODE_UNKNOWN)
        return text;
    return page_format(page, "%s; the largest delay is in %s", text, code_of(page, &loss->code));
}

static const char *messages_of(struct page *page, struct volume volume)
{
    return page_format(page, "%s of %s on average", page_keep(page, words_integer(volume.count)),
                       page_keep(page, words_bytes((double)volume.bytes / (double)MAX(volume.count, 1))));
}

static const char *tell_small_messages(struct page *page, const struct loss *loss)
{
    return page_format(page, "the ranks exchange many small messages (%s)%s", messages_of(page, loss->volume),
                       where_of(page, loss));
}

static const char *tell_large_messages(struct page *page, const struct loss *loss)
{
    return page_format(page, "the ranks move large messages (%s)%s", messages_of(page, loss->volume),
                       where_of(page, loss));
}

static const char *tell_polling(struct page *page, const struct loss *loss)
{
    return page_format(page, "the ranks poll %s times%s", page_keep(page, words_integer(loss->volume.count)),
                       where_of(page, loss));
}

static const char *tell_communication(struct page *page, const struct loss *loss)
{
    const struct mpi_profile *mpi = page->explanation->mpi;
    const char *where = loss->site.name && loss->site_dominates ? "" : page_format(page, " in %s", library_name(mpi));
    bool knows_waits = mpi->efficiency.transfer.quality != QUALITY_UNAVAILABLE;
    return page_format(page, "all ranks spend time%s%s, more than their messages %s", where, where_of(page, loss),
                       knows_waits ? "or late partners explain; the machine may have been busy"
                                   : "explain, so they may be taking turns");
}

static const char *tell_files(struct page *page, const struct loss *loss)
{
    return page_format(page, "MPI-IO reads or writes %s%s", page_keep(page, words_bytes((double)loss->volume.bytes)),
                       where_of(page, loss));
}

static const struct {
    const char *(*tell)(struct page *page, const struct loss *loss);
    bool may_be_waiting; /* for all that a profile knows */
} tellers[LOSS_CAUSE_COUNT] = {
    [LOSS_IMBALANCE] = {tell_imbalance, false},
    [LOSS_SERIALISATION] = {tell_serialisation, false},
    [LOSS_SMALL_MESSAGES] = {tell_small_messages, true},
    [LOSS_LARGE_MESSAGES] = {tell_large_messages, true},
    [LOSS_COMMUNICATION] = {tell_communication, true},
    [LOSS_POLLING] = {tell_polling, true},
    [LOSS_FILES] = {tell_files, false},
};

const char *verdict_scope(const struct page *page, bool is_whole)
{
    return page->profile->facts.is_running ? "so far, " : is_whole ? "" : "in what was recorded, ";
}

void add_reason(GString *text, struct page *page, const char *reason, double share, guint index, double all_share)
{
    if (index > 0)
        g_string_append_printf(text, " Another %s: %s.", percent_of(page, share), reason);
    else if (share >= SOLE_SHARE * all_share)
        g_string_append_printf(text, ": %s.", reason);
    else
        g_string_append_printf(text, ". The largest part, %s: %s.", percent_of(page, share), reason);
}

static void add_losses(GString *text, struct page *page, const struct verdict *verdict)
{
    const struct mpi_profile *mpi = page->explanation->mpi;
    bool may_be_waiting = false;
    g_string_append_printf(text, "%s%s of the time is lost", about(verdict->lost.quality),
                           percent_of(page, verdict->lost.value));
    for (guint i = 0; i < verdict->loss_count; i++) {
        const struct loss *loss = &verdict->losses[i];
        add_reason(text, page, tellers[loss->cause].tell(page, loss), loss->share, i,
                   verdict->loss_count == 1 ? verdict->lost.value : INFINITY);
        may_be_waiting |= tellers[loss->cause].may_be_waiting;
    }
    if (may_be_waiting && !mpi->trace)
        g_string_append_printf(text, " To tell waiting from transfer, %s.",
                               mpi->has_events ? "see sonde report" : "run with --trace");
    if (mpi->is_crowded)
        g_string_append(text, " A host had more ranks than CPUs, so ranks also waited for a CPU.");
}

const char *describe_verdict(struct page *page)
{
    const struct verdict *verdict = &page->explanation->verdict;
    const struct mpi_profile *mpi = page->explanation->mpi;
    if (verdict->kind == VERDICT_NONE || verdict->kind == VERDICT_STALLED)
        return "";
    if (verdict->kind == VERDICT_ONE_RANK)
        return "There is only one rank, so none waits for another.";
    if (verdict->kind == VERDICT_TOO_SHORT)
        return page_format(page, "The ranks %s for only %s, too short to judge their efficiency.",
                           page->profile->facts.is_running ? "have run" : "ran",
                           page_keep(page, words_duration(verdict->elapsed_ns)));
    GString *text = g_string_new(verdict_scope(page, mpi->is_whole));
    if (verdict->kind == VERDICT_EFFICIENT)
        g_string_append_printf(text, "little time is lost to %s and uneven load: %s%s.", library_name(mpi),
                               about(verdict->lost.quality), percent_of(page, verdict->lost.value));
    else
        add_losses(text, page, verdict);
    text->str[0] = g_ascii_toupper(text->str[0]);
    return page_keep(page, g_string_free(text, FALSE));
}

void print_verdict(struct page *page)
{
    /* That a lone rank waits for nobody is not worth the first line. */
    bool is_alone = page->explanation->verdict.kind == VERDICT_ONE_RANK;
    const char *sentences[] = {describe_stall(page), is_alone ? "" : describe_verdict(page),
                               describe_thread_verdict(page)};
    for (size_t i = 0; i < G_N_ELEMENTS(sentences); i++)
        if (*sentences[i])
            page_paragraph(page, TONE_STRONG, sentences[i]);
    for (const char **paragraph = describe_charm(page); *paragraph; paragraph++)
        page_paragraph(page, TONE_STRONG, *paragraph);
}
