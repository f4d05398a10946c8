#include "trace/ledger.h"

#include "trace/polling.h"

enum {
    /* Time since the end of a thread's path that is short beside that stretch gets no stretch of its own. */
    REST_MAX_NS = 20000,
    REST_MAX_PART = 8,
};

struct numbering numbering_of(const struct trace *trace)
{
    uint32_t function_count = trace->definitions.function_count;
    return (struct numbering){function_count, function_count + 2 * trace->definitions.sites->len};
}

struct code code_of_number(struct numbering numbering, uint32_t number)
{
    if (number < numbering.function_count)
        return (struct code){CODE_FUNCTION, number};
    if (number == numbering.unknown)
        return (struct code){CODE_UNKNOWN, 0};
    number -= numbering.function_count;
    return (struct code){number % 2 ? CODE_CALL : CODE_BEFORE, number / 2};
}

struct books books_of(const struct trace *trace)
{
    return (struct books){
        .numbering = numbering_of(trace),
        .blame = blame_new(numbering_of(trace).unknown + 1),
        .sizes = g_new0(int64_t, (size_t)trace->definitions.sites->len * SIZE_CLASS_COUNT),
    };
}

void books_enter_causes(struct books *books)
{
    for (uint32_t i = 0; books->causes.count > 0 && i < books->unbooked_count; i++)
        __builtin_prefetch(&books->causes.slots[map_home(&books->causes, books->unbooked[i].key)]);
    for (uint32_t i = 0; i < books->unbooked_count; i++)
        map_get(&books->causes, books->unbooked[i].key)->numbers[0] += books->unbooked[i].numbers[0];
    books->unbooked_count = 0;
}

void books_clear(struct books *books)
{
    nursery_clear(&books->nursery);
    blame_free(books->blame);
    g_free(books->sizes);
    map_clear(&books->waits);
    map_clear(&books->causes);
}

/* Arrays double whenever their count reaches a power of two. */
static void *make_room(void *rows, uint32_t count, size_t size)
{
    return count & (count - 1) ? rows : g_realloc_n(rows, MAX(2 * count, 1), size);
}

static uint32_t append_account(struct ledger *ledger, uint32_t code)
{
    ledger->accounts = make_room(ledger->accounts, ledger->account_count, sizeof *ledger->accounts);
    ledger->accounts[ledger->account_count] = (struct account){.code = code};
    return ledger->account_count++;
}

uint32_t ledger_add_account(struct ledger *ledger, uint32_t code)
{
    uint32_t index = append_account(ledger, code);
    map_get(&ledger->index, key_of(code))->numbers[0] = index;
    return index;
}

static uint32_t add_site(struct ledger *ledger, uint32_t site)
{
    uint32_t code = code_before(ledger->books->numbering, site);
    ledger->sites = make_room(ledger->sites, ledger->site_count, sizeof *ledger->sites);
    ledger->sites[ledger->site_count] = (struct site_account){.sum = {.process = ledger->span->process, .site = site},
                                                              .before = append_account(ledger, code)};
    append_account(ledger, code + 1);
    map_get(&ledger->index, key_of(code))->numbers[1] = ledger->site_count;
    return ledger->site_count++;
}

static inline uint32_t find_site(struct ledger *ledger, uint32_t site)
{
    const struct slot *slot = map_find(&ledger->index, key_of(code_before(ledger->books->numbering, site)));
    return slot ? (uint32_t)slot->numbers[1] : add_site(ledger, site);
}

static void forget_recent(struct ledger *ledger)
{
    for (uint32_t i = ledger->first_recent; i != ACCOUNT_LOOSE; i = ledger->accounts[i].next_recent)
        ledger->accounts[i].recent_ns = 0;
    ledger->first_recent = ACCOUNT_LOOSE;
    ledger->borrowed.time_ns = 0;
}

/* The thread's path is now that to MOMENT. */
static void adopt(struct ledger *ledger, const struct moment *moment)
{
    forget_recent(ledger);
    ledger->path = moment->path;
    ledger->own_since_ns = moment->path->end_ns;
    ledger->borrowed = (struct share){moment->path->process, moment->code, moment->time_ns - moment->path->end_ns, 1};
}

void ledger_restart(struct ledger *ledger, int64_t time_ns)
{
    forget_recent(ledger);
    for (uint32_t i = 0; i < ledger->account_count; i++)
        ledger->accounts[i] = (struct account){.code = ledger->accounts[i].code};
    ledger->path = stretch_new(&ledger->books->nursery, NULL, ledger->span->process, time_ns, 0);
    ledger->last_ns = ledger->own_since_ns = time_ns;
    ledger->gain_ns = 0;
}

void ledger_open(struct ledger *ledger, int64_t time_ns, const struct moment *origin)
{
    append_account(ledger, ledger->books->numbering.unknown);
    append_account(ledger, ledger->books->numbering.unknown);
    ledger_restart(ledger, time_ns);
    if (!moment_exists(origin))
        return;
    adopt(ledger, origin);
    ledger->gain_ns = origin->time_ns - origin->ideal_ns;
    ledger->borrowed.time_ns += time_ns - origin->time_ns;
    ledger->borrowed.code = ledger->books->numbering.unknown;
}

void ledger_clear(struct ledger *ledger)
{
    g_free(ledger->accounts);
    g_free(ledger->sites);
    map_clear(&ledger->index);
}

static inline void charge_loose(struct ledger *ledger, uint32_t account)
{
    ledger_charge(ledger, account, ledger->accounts[ACCOUNT_LOOSE].recent_ns);
    ledger->accounts[ACCOUNT_LOOSE].recent_ns = 0;
}

void ledger_begin_call(struct ledger *ledger, uint32_t site, int64_t time_ns, enum call_role role)
{
    ledger->call = find_site(ledger, site);
    if (role == CALL_LOCAL)
        return;
    ledger_switch(ledger, time_ns, ledger->current == ACCOUNT_UNKNOWN ? ACCOUNT_LOOSE : ledger->current);
    charge_loose(ledger, ledger->sites[ledger->call].before);
}

static uint32_t store_recent(struct ledger *ledger, uint32_t count)
{
    struct stretch *stretch =
        stretch_new(&ledger->books->nursery, ledger->path, ledger->span->process, ledger->last_ns, count + 1);
    if (ledger->borrowed.time_ns > 0)
        stretch->shares[stretch->count++] = ledger->borrowed;
    for (uint32_t i = ledger->first_recent; i != ACCOUNT_LOOSE; i = ledger->accounts[i].next_recent)
        stretch->shares[stretch->count++] =
            (struct share){stretch->process, ledger->accounts[i].code, ledger->accounts[i].recent_ns, 1};
    stretch_sort(stretch);
    forget_recent(ledger);
    ledger->own_since_ns = ledger->path->end_ns;
    ledger->path = stretch;
    return stretch->count;
}

uint32_t ledger_mark(struct ledger *ledger, struct moment *moment)
{
    charge_loose(ledger, ACCOUNT_UNKNOWN);
    uint32_t count = 0, longest = ACCOUNT_LOOSE, stored = 0;
    for (uint32_t i = ledger->first_recent; i != ACCOUNT_LOOSE; i = ledger->accounts[i].next_recent, count++)
        longest = ledger->accounts[i].recent_ns > ledger->accounts[longest].recent_ns ? i : longest;
    int64_t rest_ns = ledger->last_ns - ledger->path->end_ns;
    if (rest_ns > MIN(REST_MAX_NS, (ledger->path->end_ns - ledger->own_since_ns) / REST_MAX_PART))
        stored = store_recent(ledger, count);
    moment->time_ns = ledger->last_ns;
    moment->ideal_ns = ledger->last_ns - ledger->gain_ns;
    moment->path = ledger->path;
    moment->code = ledger->accounts[longest].code;
    moment->strand = ledger->strand;
    return stored;
}

void ledger_book_waits(const struct ledger *ledger, struct site_account *site)
{
    if (site->wait_count == 0)
        return;
    struct slot *slot = map_get(&ledger->books->waits, key_with(site->sum.process, site->sum.site, site->wait));
    slot->numbers[0] += site->wait_count;
    slot->numbers[1] += site->wait_ns;
    site->wait_count = site->wait_ns = 0;
}

static void add_wait(struct ledger *ledger, const struct moment *cause, enum wait_kind kind, int64_t wait_ns)
{
    struct books *books = ledger->books;
    struct site_account *account = &ledger->sites[ledger->call];
    uint32_t site = account->sum.site;
    if (account->wait != kind)
        ledger_book_waits(ledger, account);
    account->wait = kind;
    account->wait_count++;
    account->wait_ns += wait_ns;

    if (ledger->borrowed.time_ns > 0)
        blame_add_own(books->blame, ledger->borrowed.code, ledger->borrowed.time_ns);
    for (uint32_t i = ledger->first_recent; i != ACCOUNT_LOOSE; i = ledger->accounts[i].next_recent)
        blame_add_own(books->blame, ledger->accounts[i].code, ledger->accounts[i].recent_ns);
    size_t count;
    const struct share *shares =
        blame_find(books->blame, ledger->path, cause, wait_ns, books->numbering.unknown, &count);
    for (size_t i = 0; i < count; i++) {
        if (books->unbooked_count == UNBOOKED_CAUSES)
            books_enter_causes(books);
        books->unbooked[books->unbooked_count].key =
            key_with(tally_pair(shares[i].process, shares[i].code), site, kind);
        books->unbooked[books->unbooked_count++].numbers[0] = shares[i].time_ns;
    }
}

static void add_call_time(struct ledger *ledger, int64_t time_ns)
{
    struct process_sum *sum = &ledger->span->sum;
    sum->calls_ns += ledger->span->is_open ? time_ns : 0;
    sum->main_calls_ns += ledger->span->is_open && ledger->is_main ? time_ns : 0;
}

/* Returns how much of the failed polls before UNTIL_NS was waiting. In a tight loop, the time between them is too. */
static int64_t take_spin(struct ledger *ledger, int64_t until_ns, bool *is_tight)
{
    const struct spin *spin = &ledger->spin;
    int64_t span_ns = ledger->last_ns - spin->start_ns, before_ns = MIN(until_ns, ledger->last_ns) - spin->start_ns;
    if (spin->inside_ns <= 0 || before_ns <= 0)
        return 0;
    int64_t inside_ns = (int64_t)((__int128)spin->inside_ns * before_ns / span_ns);
    struct account *account = &ledger->accounts[spin->account];
    account->total_ns -= ledger->span->is_open ? MIN(inside_ns, account->total_ns) : 0;
    *is_tight = polls_did_nothing_else(span_ns, spin->inside_ns, spin->count);
    if (!*is_tight)
        return inside_ns;
    add_call_time(ledger, before_ns - inside_ns);
    ledger->gain_ns += before_ns - inside_ns;
    return before_ns;
}

void ledger_depend(struct ledger *ledger, const struct moment *cause, enum wait_kind kind, bool may_have_spun,
                   struct dependence *found)
{
    bool is_tight = false;
    int64_t blocked_ns = MAX(cause->time_ns - ledger->last_ns, 0);
    int64_t wait_ns = blocked_ns + (may_have_spun ? take_spin(ledger, cause->time_ns, &is_tight) : 0);
    int64_t ideal_ns = MAX(ledger->last_ns - ledger->gain_ns, cause->ideal_ns);
    ledger->spin.inside_ns = 0;
    if (wait_ns > 0)
        add_wait(ledger, cause, kind, wait_ns);
    ledger->last_ns += blocked_ns;
    ledger->gain_ns = ledger->last_ns - ideal_ns;
    /* Threads that arrive at the same moment have synchronised too. */
    bool hops = (cause->time_ns >= ledger->last_ns || is_tight) && cause->strand != ledger->strand;
    *found = (struct dependence){cause->time_ns, blocked_ns, wait_ns - blocked_ns, cause->strand, (uint8_t)kind,
                                 is_tight,       hops};
    if (!hops)
        return;
    adopt(ledger, cause);
    /* The polls after the cause are in the totals already. */
    uint32_t account = ledger->sites[ledger->call].before + 1;
    int64_t total_ns = ledger->accounts[account].total_ns;
    ledger_charge(ledger, account, ledger->last_ns - cause->time_ns);
    ledger->accounts[account].total_ns = total_ns;
}

static void add_to_spin(struct spin *spin, const struct event *call, uint32_t account)
{
    if (spin->inside_ns <= 0 || call->time_ns - spin->end_ns > spin->inside_ns)
        *spin = (struct spin){.start_ns = call->time_ns};
    spin->end_ns = call->end_ns;
    spin->inside_ns += call->inside_ns;
    spin->count += MIN(call->count, UINT32_MAX);
    spin->account = account;
}

void ledger_end_call(struct ledger *ledger, const struct event *call, enum call_role role, bool is_failed_poll)
{
    struct site_account *site = &ledger->sites[ledger->call];
    site->sum.calls += call->count;
    site->sum.time_ns += call->inside_ns;
    site->sum.estimated_ns += call->flags & EVENT_ESTIMATED ? call->inside_ns : 0;
    if (role == CALL_LOCAL)
        return;
    int64_t left_ns = call->end_ns - ledger->last_ns;
    int64_t between_ns = MIN(call->end_ns - call->time_ns - call->inside_ns, left_ns);
    ledger_charge(ledger, site->before + 1, left_ns - between_ns);
    ledger_charge(ledger, ledger->current == ACCOUNT_LOOSE ? site->before : ledger->current, between_ns);
    ledger->gain_ns += left_ns - between_ns;
    ledger->last_ns = call->end_ns;
    add_call_time(ledger, call->inside_ns);
    if (is_failed_poll)
        add_to_spin(&ledger->spin, call, site->before + 1);
    else
        ledger->spin.inside_ns = 0;
}

static inline void add_bytes(struct ledger *ledger, struct site_sum *sum, int64_t bytes)
{
    unsigned size_class = bytes > 0 ? MIN(64 - __builtin_clzll((uint64_t)bytes), SIZE_CLASS_COUNT - 1) : 0;
    sum->bytes += MAX(bytes, 0);
    ledger->books->sizes[(size_t)sum->site * SIZE_CLASS_COUNT + size_class]++;
}

void ledger_add_bytes(struct ledger *ledger, uint32_t site, int64_t bytes)
{
    uint32_t index = find_site(ledger, site);
    add_bytes(ledger, &ledger->sites[index].sum, bytes);
}

void ledger_add_detail(struct ledger *ledger, const struct event *detail)
{
    static const struct {
        bool has_bytes, has_traffic;
        enum traffic_kind traffic;
    } rules[HEAD_KIND_MASK + 1] = {
        [EVENT_SEND] = {true, true, TRAFFIC_MESSAGE},  [EVENT_NEIGHBOUR] = {false, true, TRAFFIC_NEIGHBOUR},
        [EVENT_PUT] = {true, true, TRAFFIC_PUT},       [EVENT_GET] = {true, true, TRAFFIC_GET},
        [EVENT_ATOMIC] = {true, true, TRAFFIC_ATOMIC}, [EVENT_READ] = {.has_bytes = true},
        [EVENT_WRITE] = {.has_bytes = true},
    };
    struct site_sum *sum = &ledger->sites[ledger->call].sum;
    if (detail->kind == EVENT_COLLECTIVE && detail->operation != OPERATION_BARRIER &&
        detail->operation < OPERATION_CREATE)
        add_bytes(ledger, sum, detail->bytes ? detail->bytes : detail->received_bytes);
    if (rules[detail->kind].has_bytes)
        add_bytes(ledger, sum, detail->bytes);
    if (rules[detail->kind].has_traffic) {
        uint32_t peer = (uint32_t)(detail->peer >= 0 ? detail->peer : PEER_UNKNOWN);
        struct slot *slot = map_get(&ledger->span->traffic, key_with(0, rules[detail->kind].traffic, peer));
        slot->numbers[0]++;
        slot->numbers[1] += MAX(detail->bytes, 0);
    }
}
