#include "query/profile_answers.h"

#include "query/matrix.h"
#include "query/profile_session.h"

#include <math.h>
#include <string.h>

struct profile_answers {
    char *run;
    struct profile_session session; /* without a breakdown until the first question */
    struct roster *own_roster;
};

static const struct process_part *process_at(const struct profile_session *session, guint index)
{
    return &g_array_index(session->breakdown->processes, struct process_part, index);
}

static double wall_ns(const struct profile_session *session)
{
    return fmax(session->breakdown->profile->facts.wall_ns, 0);
}

static enum quality quality_of_counts(const struct profile_session *session)
{
    return session->breakdown->profile->facts.is_whole ? QUALITY_EXACT : QUALITY_AT_LEAST;
}

static void add_note(json_t *answer, const char *note)
{
    const char *before = json_string_value(json_object_get(answer, "note"));
    put(answer, "note", take_string(g_strconcat(before ?: "", before ? " " : "", note, NULL)));
}

json_t *profile_scope(const struct profile_session *session, enum quality quality, const char *note)
{
    json_t *answer = json_pack("{sssfsoss}", "basis", "profile", "from_s", 0.0, "to_s", seconds(wall_ns(session)),
                               "quality", quality_name(quality));
    if (note)
        add_note(answer, note);
    return answer;
}

static json_t *answer_layout(struct profile_session *session, struct query *query, const struct choice *choice)
{
    (void)query, (void)choice;
    json_t *layout =
        json_pack("{sbsfsos[]}", "traced", false, "start_s", 0.0, "end_s", seconds(wall_ns(session)), "threads");
    roster_put(layout, session->roster, NULL);
    return layout;
}

struct rank_sums {
    double time_ns[CATEGORY_COUNT];
    struct volume sent, received;
    bool is_recorded;
};

/* By rank; the caller frees them. A script that became a rank adds nothing to that rank's time. */
static struct rank_sums *sum_ranks(const struct profile_session *session, const struct choice *choice,
                                   bool *is_estimated)
{
    struct rank_sums *sums = g_new0(struct rank_sums, session->roster->members->len);
    for (guint i = 0; i < session->breakdown->processes->len; i++) {
        const struct process_part *part = process_at(session, i);
        uint32_t rank = session->rank_of[i];
        if (rank == ROSTER_NONE || !choice->has_rank[rank] ||
            (rank < session->roster->rank_count && part->member.rank < 0))
            continue;
        sums[rank].is_recorded = true;
        *is_estimated |= part->is_estimated;
        for (int category = 0; category < CATEGORY_COUNT; category++)
            sums[rank].time_ns[category] += part->time_ns[category];
    }
    for (guint i = 0; i < session->flows->len; i++) {
        const struct flow *flow = &g_array_index(session->flows, struct flow, i);
        volume_add(&sums[flow->from].sent, (struct volume){flow->messages, flow->bytes});
        if (flow->to != ROSTER_NONE)
            volume_add(&sums[flow->to].received, (struct volume){flow->messages, flow->bytes});
    }
    return sums;
}

static json_t *times_of(const struct rank_sums *sums, const GArray *ranks)
{
    json_t *times = json_object();
    for (enum category category = 0; category < CATEGORY_COUNT; category++) {
        bool occurs = false;
        for (guint i = 0; i < ranks->len; i++)
            occurs |= sums[g_array_index(ranks, uint32_t, i)].time_ns[category] > 0;
        if (!occurs)
            continue;
        json_t *column = json_array();
        for (guint i = 0; i < ranks->len; i++)
            json_array_append_new(column, seconds(sums[g_array_index(ranks, uint32_t, i)].time_ns[category]));
        put(times, category_name(category), column);
    }
    return times;
}

static json_t *answer_ranks(struct profile_session *session, struct query *query, const struct choice *choice)
{
    (void)query;
    bool is_estimated = false;
    g_autofree struct rank_sums *sums = sum_ranks(session, choice, &is_estimated);
    json_t *answer = profile_scope(
        session, quality_weaker(quality_of_counts(session), is_estimated ? QUALITY_ESTIMATED : QUALITY_EXACT), NULL);
    if (session->roster->rank_count > 0)
        add_note(answer,
                 "Times run from the end of initialisation to the start of finalisation. Without a trace, waiting "
                 "counts towards the call that waited.");
    static const char *const keys[] = {"rank", "sent_messages", "sent_bytes", "received_messages", "received_bytes"};
    json_t *columns[G_N_ELEMENTS(keys)];
    for (size_t i = 0; i < G_N_ELEMENTS(keys); i++)
        put(answer, keys[i], columns[i] = json_array());
    g_autoptr(GArray) recorded = g_array_new(FALSE, FALSE, sizeof(uint32_t));
    for (uint32_t rank = 0; rank < session->roster->members->len; rank++) {
        const struct rank_sums *own = &sums[rank];
        if (!own->is_recorded)
            continue;
        g_array_append_val(recorded, rank);
        const int64_t values[] = {rank, own->sent.count, own->sent.bytes, own->received.count, own->received.bytes};
        for (size_t i = 0; i < G_N_ELEMENTS(keys); i++)
            json_array_append_new(columns[i], json_integer(values[i]));
    }
    put(answer, "time_s", times_of(sums, recorded));
    put(answer, "count_quality", json_string(quality_name(quality_of_counts(session))));
    return answer;
}

/* One-sided calls are all the point-to-point communication that OpenSHMEM has. */
static bool is_shmem(const struct mpi_profile *mpi)
{
    for (guint i = 0; i < mpi->sites->len; i++)
        if (g_str_has_prefix(g_array_index(mpi->sites, struct mpi_calls, i).site.name, "MPI"))
            return false;
    return true;
}

/* Returns whether persistent requests were started, whose sizes are of sends and receives alike. */
static bool sum_sizes(const struct mpi_profile *mpi, int64_t *messages)
{
    bool has_persistent = false, takes_one_sided = is_shmem(mpi);
    for (guint i = 0; i < mpi->sites->len; i++) {
        const struct mpi_calls *calls = &g_array_index(mpi->sites, struct mpi_calls, i);
        enum call_role role = calls->site.role;
        has_persistent |= role == CALL_START && calls->sums.calls > 0;
        if (role != CALL_SEND && role != CALL_EXCHANGE && !(role == CALL_ONE_SIDED && takes_one_sided))
            continue;
        for (int size = 0; size < SIZE_CLASS_COUNT; size++)
            messages[size] = add_saturating(messages[size], calls->sizes[size]);
    }
    return has_persistent;
}

static json_t *answer_matrix(struct profile_session *session, struct query *query, const struct choice *choice)
{
    json_t *answer = profile_scope(session, quality_of_counts(session), NULL);
    matrix_put(answer, query, session->roster, choice->ranks, (const struct flow *)session->flows->data,
               session->flows->len);
    int64_t messages[SIZE_CLASS_COUNT] = {0};
    if (sum_sizes(session->breakdown->gatherer.mpi, messages))
        add_note(answer, "The sizes leave out persistent requests.");
    if (!choice->is_all)
        add_note(answer, "The sizes are those of all ranks: only a trace tells them apart.");
    matrix_put_sizes(answer, messages);
    return answer;
}

static const struct {
    const char *question;
    profile_answerer *answer;
} answerers[] = {
    {"layout", answer_layout},     {"ranks", answer_ranks},   {"functions", profile_functions_answer},
    {"tree", profile_tree_answer}, {"matrix", answer_matrix}, {"function", profile_function_answer},
};

static profile_answerer *find_answerer(const char *question)
{
    for (size_t i = 0; i < G_N_ELEMENTS(answerers); i++)
        if (strcmp(answerers[i].question, question) == 0)
            return answerers[i].answer;
    return NULL;
}

bool profile_answers_know(const char *question)
{
    return find_answerer(question) != NULL;
}

static void add_flows(struct profile_session *session, const GArray *pairs, const struct tally *ranks)
{
    for (guint i = 0; i < pairs->len; i++) {
        const struct mpi_pair *pair = &g_array_index(pairs, struct mpi_pair, i);
        const uint32_t *from = tally_find(ranks, tally_pair(pair->world, (uint32_t)pair->from));
        if (!from)
            continue;
        uint32_t to = roster_find_rank(session->roster, roster_at(session->roster, *from)->world, pair->to);
        struct flow flow = {*from, to, pair->volume.count, pair->volume.bytes};
        g_array_append_val(session->flows, flow);
    }
}

static void number_ranks(struct profile_session *session)
{
    guint count = session->breakdown->processes->len;
    struct tally ranks = TALLY_OF(uint32_t); /* by the pair of world and rank, as the profile has them */
    session->rank_of = g_new(uint32_t, count);
    for (guint i = 0; i < count; i++) {
        const struct roster_member *member = &process_at(session, i)->member;
        session->rank_of[i] = roster_find_process(session->roster, member);
        if (member->rank >= 0 && session->rank_of[i] != ROSTER_NONE)
            *(uint32_t *)tally_get(&ranks, tally_pair(member->world, (uint32_t)member->rank)) = session->rank_of[i];
    }
    struct mpi_profile *mpi = session->breakdown->gatherer.mpi;
    bool takes_one_sided = is_shmem(mpi);
    session->flows = g_array_new(FALSE, FALSE, sizeof(struct flow));
    for (int kind = 0; kind < TRAFFIC_KIND_COUNT; kind++) {
        if (kind == TRAFFIC_MESSAGE || (takes_one_sided && kind >= TRAFFIC_PUT))
            add_flows(session, mpi->pairs[kind], &ranks);
        /* Frees its memory, and leaves it empty. */
        g_array_free(g_array_ref(mpi->pairs[kind]), TRUE);
    }
    tally_clear(&ranks);
}

static struct roster *roster_of(const struct profile_session *session)
{
    guint count = session->breakdown->processes->len;
    g_autofree struct roster_member *members = g_new(struct roster_member, count);
    for (guint i = 0; i < count; i++)
        members[i] = process_at(session, i)->member;
    return roster_new(members, count);
}

static bool read_run(struct profile_answers *answers, struct query *query)
{
    struct profile_session *session = &answers->session;
    if (session->breakdown)
        return true;
    g_autoptr(GError) error = NULL;
    session->breakdown = breakdown_read(answers->run, USUAL_ROOM, &error);
    if (!session->breakdown) {
        query_fail(query, QUERY_ERROR_UNAVAILABLE, "%s", error->message);
        return false;
    }
    if (!session->roster)
        session->roster = answers->own_roster = roster_of(session);
    session->names = g_new0(json_t *, session->breakdown->profile->catalog->functions->len);
    number_ranks(session);
    return true;
}

static struct choice choose(const struct profile_session *session, struct query *query)
{
    guint count = session->roster->members->len;
    struct choice choice = {query_ranks(query, "ranks", count, true), g_new0(bool, count), g_ptr_array_new(), false};
    choice.is_all = !*query_text(query, "ranks", "") || (count > 0 && choice.ranks->len == count);
    for (guint i = 0; i < choice.ranks->len; i++)
        choice.has_rank[g_array_index(choice.ranks, uint32_t, i)] = true;
    for (guint i = 0; i < session->breakdown->processes->len; i++)
        if (session->rank_of[i] != ROSTER_NONE && choice.has_rank[session->rank_of[i]])
            g_ptr_array_add(choice.processes, (void *)process_at(session, i));
    return choice;
}

json_t *profile_answer(struct profile_answers *answers, const char *question, struct query *query)
{
    profile_answerer *answerer = find_answerer(question);
    if (!answerer)
        return query_fail(query, QUERY_ERROR_UNAVAILABLE, "only a trace tells that: run with `sonde run --trace`");
    if (!read_run(answers, query))
        return NULL;
    bool has_range = query_time_ns(query, "from", INT64_MIN) != INT64_MIN;
    has_range |= query_time_ns(query, "to", INT64_MIN) != INT64_MIN;
    struct choice choice = choose(&answers->session, query);
    json_t *answer = query->error ? NULL : answerer(&answers->session, query, &choice);
    g_array_unref(choice.ranks);
    g_ptr_array_unref(choice.processes);
    g_free(choice.has_rank);
    if (query->error)
        g_clear_pointer(&answer, json_decref);
    else if (has_range && json_object_get(answer, "basis"))
        add_note(answer, "These figures are for the whole run, since a profile knows no time ranges.");
    return answer;
}

struct profile_answers *profile_answers_new(const char *run)
{
    struct profile_answers *answers = g_new0(struct profile_answers, 1);
    answers->run = g_strdup(run);
    return answers;
}

const struct roster *profile_answers_roster(struct profile_answers *answers, struct query *query)
{
    return answers->session.roster || read_run(answers, query) ? answers->session.roster : NULL;
}

void profile_answers_use_roster(struct profile_answers *answers, const struct roster *roster)
{
    g_return_if_fail(!answers->session.breakdown);
    answers->session.roster = roster;
}

void profile_answers_free(struct profile_answers *answers)
{
    if (!answers)
        return;
    struct profile_session *session = &answers->session;
    if (session->breakdown) {
        for (guint i = 0; i < session->breakdown->profile->catalog->functions->len; i++)
            json_decref(session->names[i]);
        g_array_unref(session->flows);
    }
    g_free(session->names);
    g_free(session->rank_of);
    breakdown_free(session->breakdown);
    roster_free(answers->own_roster);
    g_free(answers->run);
    g_free(answers);
}
