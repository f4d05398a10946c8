#include "agent/charm/runtime.h"

#include "agent/charm/methods.h"
#include "agent/charm/migrations.h"
#include "agent/charm/seeds.h"
#include "agent/charm/tracing.h"
#include "agent/core/words.h"

/* Before glibc 2.34 it is in libdl, which Charm++ links and the agent does not. */
extern void *dlsym(void *handle, const char *name) __attribute__((weak));

enum {
    HASHED_WORDS = 32,
};

struct runtime runtime;
__thread struct pe_block *started_pe;

wrapper *charm_wrapper_for(const struct wrap_rule *rule, uint32_t number, uintptr_t original)
{
    (void)number;
    static wrapper *const wrappers[SYMBOL_COUNT] = {
        [SYMBOL_REGISTER_TYPE] = on_register_type,
        [SYMBOL_REGISTER_METHOD] = on_register_method,
        [SYMBOL_REGISTER_TEMPLATE] = on_register_method,
        [SYMBOL_CREATE] = on_create,
        [SYMBOL_TRANSMIT] = on_transmit,
        [SYMBOL_TRANSMIT_HERE] = on_transmit,
        [SYMBOL_BALANCING_HOP] = on_hop,
        [SYMBOL_SHARE] = on_share,
        [SYMBOL_HOP] = on_hop,
        [SYMBOL_EMIGRATE] = on_emigrate,
        [SYMBOL_PUP_ELEMENTS] = on_pup_elements,
        [SYMBOL_PUP_OBJECT] = on_pup_object,
        [SYMBOL_SEND_TO_GROUP] = on_send_to_group,
        [SYMBOL_SEND_TO_NODE_GROUP] = on_send_to_node_group,
        [SYMBOL_SEND_TO_CHARE] = on_send_to_chare,
        [SYMBOL_SEND_TO_ELEMENT] = on_send_to_element,
        [SYMBOL_RAISE_CONDITION] = on_raise_condition,
        [SYMBOL_CALL_WHEN_IDLE] = on_call_when_idle,
        [SYMBOL_RESUME_THREAD] = on_resume_thread,
        [SYMBOL_EXIT] = on_runtime_exit,
    };
    runtime.functions[rule->action] = original;
    return wrappers[rule->action];
}

/* Of the heap, in a position-independent program or a fixed one, or of a mapping. */
static ALWAYS_INLINE bool is_like_address(uint64_t word)
{
    return arch_is_like_mapping(word) || (word % 8 == 0 && word - 0x400000 < UINT32_MAX);
}

/* Addresses are left out: unpacking moves those of a message's arrays, and no others. */
uint64_t message_hash(const void *message, uint32_t bytes, uint64_t salt)
{
    uint32_t own_bytes = bytes > (uint32_t)runtime.envelope_bytes ? bytes - (uint32_t)runtime.envelope_bytes : 0;
    uint32_t count = own_bytes / 8 < HASHED_WORDS ? own_bytes / 8 : HASHED_WORDS;
    uint64_t hash = key_mix(salt + 1) + bytes;
    for (uint32_t i = 0; i < count; i++) {
        uint64_t word = ((const unaligned_uint64 *)message)[i];
        hash = (hash << 23 | hash >> 41) * 5 +
               (is_like_address(word) || word - (uintptr_t)message <= own_bytes ? 0 : word);
    }
    return key_mix(hash);
}

void runtime_report(enum charm_trouble trouble)
{
    if (!(agent.process->charm.troubles & trouble))
        __atomic_fetch_or(&agent.process->charm.troubles, trouble, __ATOMIC_RELAXED);
}

/* Only the loader knows which copy of a variable the program uses. */
static int32_t variable(const char *name, int32_t otherwise)
{
    const int32_t *place = dlsym != NULL ? dlsym(NULL, name) : NULL;
    return place != NULL ? *place : otherwise;
}

static bool balancer_is_among(const char *names)
{
    const char *name = (const char *)runtime_call(SYMBOL_BALANCER, 0, 0);
    return name != NULL && word_is_among(word_head(word_of(name), " "), names);
}

/* Every PE of a process comes to the same values. */
static void survey(void)
{
    if (runtime_has(SYMBOL_MESSAGE_INFO))
        runtime.envelope_bytes = (int32_t)runtime_call(SYMBOL_ENVELOPE_BYTES, 0, 0);
    runtime.node_size = runtime_has(SYMBOL_MY_PE) ? variable("_Cmi_mynodesize", 1) : 1;
    runtime.knows_hosts = runtime_has(SYMBOL_SAME_HOST) && (int32_t)runtime_call(SYMBOL_KNOWS_HOSTS, 0, 0) != 0;
    bool places_once = balancer_is_among("rand none");
    bool is_known_balancer = places_once || (balancer_is_among("neighbor work") && runtime_has(SYMBOL_BALANCING_HOP));
    runtime.counts_hops = is_known_balancer && runtime_has(SYMBOL_HOP) && runtime_has(SYMBOL_METHOD_OF) &&
                          runtime_has(SYMBOL_MESSAGE_INFO) && runtime_has(SYMBOL_ENVELOPE_BYTES);
    runtime.places_once = runtime.counts_hops && runtime_has(SYMBOL_TRANSMIT) && places_once;
    if (!is_known_balancer && runtime_has(SYMBOL_BALANCER))
        runtime_report(CHARM_TROUBLE_BALANCER);
    if (!runtime.knows_hosts && runtime_has(SYMBOL_SAME_HOST) && runtime_has(SYMBOL_KNOWS_HOSTS))
        runtime_report(CHARM_TROUBLE_NO_HOSTS);
}

/* Where a seed has been that comes back is not known, unless there is only one host. */
static enum charm_route return_route(const struct pe_block *pe)
{
    bool is_near = runtime.knows_hosts && runtime.knows_pe && pe->pe_count > 0;
    for (int32_t other = pe->pe_count - 1; is_near && other >= 0; other--)
        is_near = (int32_t)runtime_call(SYMBOL_SAME_HOST, (uint32_t)pe->pe, (uint32_t)other) != 0;
    return is_near ? ROUTE_SAME_HOST : ROUTE_OTHER_PE;
}

RARELY struct pe_block *pe_start(void)
{
    struct thread *thread = agent.process != NULL && *agent.alive != 0 ? thread_attach() : NULL;
    if (thread == NULL)
        return NULL;
    struct pe_block *pe = &thread->block->pe;
    survey();
    pe->pe = runtime_has(SYMBOL_MY_PE) ? (int32_t)runtime_call(SYMBOL_MY_PE, 0, 0) : variable("_Cmi_mype", -1);
    pe->pe_count = variable("_Cmi_numpes", 0);
    runtime.knows_pe = pe->pe >= 0;
    if (!runtime.knows_pe) {
        runtime_report(CHARM_TROUBLE_NO_PE);
        pe->pe = agent.rank >= 0 ? agent.rank : 0;
    }
    int32_t node_size = runtime.node_size > 0 ? runtime.node_size : 1;
    bool is_helper = pe->pe_count > 0 && pe->pe >= pe->pe_count;
    if (is_helper)
        pe->pe = (pe->pe - pe->pe_count) * node_size;
    pe->node = pe->pe / node_size;
    pe->node_count = pe->pe_count / node_size;
    pe->return_route = return_route(pe);
    pe->creation.last_key = key_mix(~(uint64_t)pe->pe);
    pe->is_traced = thread->is_traced && !is_helper;
    pe->start_ticks = ticks_now();
    SHARED_STORE(pe->state, is_helper ? PE_HELPER : PE_WORKER);
    return started_pe = pe;
}

static enum charm_route route_to(const struct pe_block *pe, int32_t number, bool shares_process)
{
    if (shares_process)
        return number == pe->pe ? ROUTE_SAME_PE : ROUTE_SAME_HOST;
    if (!runtime.knows_hosts || number >= pe->pe_count)
        return ROUTE_OTHER_PE;
    return (int32_t)runtime_call(SYMBOL_SAME_HOST, (uint32_t)pe->pe, (uint32_t)number) ? ROUTE_SAME_HOST
                                                                                       : ROUTE_OTHER_HOST;
}

RARELY void peer_meet(struct pe_block *pe, int32_t number)
{
    if (number >= PES_MAX)
        runtime_report(CHARM_TROUBLE_PEERS_FULL);
    if (number < 0 || number >= PES_MAX || !runtime.knows_pe)
        return;
    struct pe_peer *peer = &pe->peers[number];
    peer->shares_process = runtime.node_size > 1 ? number / runtime.node_size == pe->node : number == pe->pe;
    peer->sent_key = key_mix((uint64_t)pe->pe << 32 | (uint32_t)number);
    peer->received_key = key_mix((uint64_t)number << 32 | (uint32_t)pe->pe);
    peer->route = route_to(pe, number, peer->shares_process);
    if ((uint32_t)number >= pe->peer_limit)
        SHARED_STORE(pe->peer_limit, (uint32_t)number + 1);
}
