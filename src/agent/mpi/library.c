#include "agent/mpi/library.h"

#include "agent/mpi/actions.h"

enum {
    POOL_GROWTH_BYTES = 16384,
};

struct mpi mpi = {.type_epoch = 1};

static const struct abi abis[] = {
    [ABI_OPEN_MPI] = {.name = ABI_OPEN_MPI,
                      .handle_mask = UINT64_MAX,
                      .handle_bytes = 8,
                      .status_ignore = 0,
                      .in_place = 1,
                      .proc_null = -2,
                      .any_source = -1,
                      .root = -4,
                      .truncate_error = 15,
                      .in_status_error = 18,
                      .cartesian = 1,
                      .graph = 2,
                      .distributed_graph = 3,
                      .status_ints = 6,
                      .source_at = 0,
                      .tag_at = 1},
    [ABI_MPICH] = {.name = ABI_MPICH,
                   .handle_mask = UINT32_MAX,
                   .handle_bytes = 4,
                   .status_ignore = 1,
                   .in_place = UINT64_MAX,
                   .world = 0x44000000,
                   .null_communicator = 0x04000000,
                   .proc_null = -1,
                   .any_source = -2,
                   .root = -3,
                   .truncate_error = 14,
                   .in_status_error = 17,
                   .cartesian = 2,
                   .graph = 1,
                   .distributed_graph = 3,
                   .status_ints = 5,
                   .source_at = 2,
                   .tag_at = 3},
};

/* Handles of one library mean nothing to another, so only a process's first MPI is wrapped. */
static bool adopt(const struct wrap_rule *rule, uint32_t number)
{
    static uint32_t adopted_number;
    if (mpi.abi.name == ABI_NONE) {
        bytes_copy(&mpi.abi, &abis[rule->abi], sizeof mpi.abi);
        adopted_number = number;
    }
    if (number != adopted_number)
        agent_report(TROUBLE_SECOND_MPI);
    return number == adopted_number;
}

wrapper *mpi_wrapper_for(const struct wrap_rule *rule, uint32_t number, uintptr_t original)
{
    static wrapper *const wrappers[ACTION_COUNT] = {
        [ACTION_QUERY] = wrap_query,
        [ACTION_TIME] = wrap_time,
        [ACTION_BINDING] = wrap_binding,
        [ACTION_INIT] = wrap_init,
        [ACTION_FINALIZE] = wrap_finalize,
        [ACTION_CHANGE_TYPE] = wrap_change_type,
        [ACTION_SEND] = wrap_send,
        [ACTION_RECEIVE] = wrap_receive,
        [ACTION_EXCHANGE] = wrap_exchange,
        [ACTION_PROBE] = wrap_probe,
        [ACTION_RECEIVE_MATCHED] = wrap_receive_matched,
        [ACTION_START] = wrap_start,
        [ACTION_WAIT] = wrap_wait,
        [ACTION_POLL] = wrap_poll,
        [ACTION_FREE_REQUEST] = wrap_free_request,
        [ACTION_CANCEL] = wrap_cancel,
        [ACTION_COLLECTIVE] = wrap_collective,
        [ACTION_CREATE] = wrap_create,
        [ACTION_FREE] = wrap_free,
        [ACTION_ACCESS] = wrap_access,
        [ACTION_FILE] = wrap_file,
        [ACTION_SHMEM_INIT] = wrap_shmem_init,
        [ACTION_SHMEM_ACCESS] = wrap_shmem_access,
        [ACTION_SHMEM_COLLECTIVE] = wrap_shmem_collective,
    };
    if (rule->abi != ABI_NONE && !adopt(rule, number))
        return NULL;
    if (rule->service != SERVICE_NONE)
        mpi.services[rule->service] = original;
    if (rule->action == ACTION_TEST)
        return test_wrapper_for(rule);
    /* A handle's conversion is wrapped only so that it can be called from here. */
    return rule->service == SERVICE_COMM_F2C || rule->service == SERVICE_TYPE_F2C ? NULL : wrappers[rule->action];
}

/*
 * MPICH 5 returns success from a call whose error went to a handler of the program's own. A question about the null
 * handle that caused it would run that handler again. Null handles are those with neither of the top two bits.
 */
static bool is_about_null(enum mpi_service service, uint64_t handle)
{
    return mpi.abi.name == ABI_MPICH && (uint32_t)handle >> 30 == 0 &&
           (service == SERVICE_TYPE_SIZE || service == SERVICE_COMM_TEST_INTER || service == SERVICE_COMM_RANK ||
            service == SERVICE_COMM_SIZE || service == SERVICE_COMM_GROUP || service == SERVICE_TOPO_TEST);
}

int32_t mpi_ask(enum mpi_service service, uint64_t a, uint64_t b, uint64_t c, uint64_t d, uint64_t e, uint64_t f,
                uint64_t g)
{
    typedef int32_t question(uint64_t, uint64_t, uint64_t, uint64_t, uint64_t, uint64_t, uint64_t);
    return mpi.services[service] != 0 && !is_about_null(service, a)
               ? ((question *)mpi.services[service])(a, b, c, d, e, f, g)
               : -1;
}

RARELY void pool_grow(struct pool *pool, size_t bytes)
{
    uint8_t *memory = system_map(NULL, POOL_GROWTH_BYTES, PROT_READ | PROT_WRITE, 0, -1, 0);
    if (memory == NULL)
        agent_report_loss(TROUBLE_NO_ROOM_FOR_MPI);
    for (size_t i = memory != NULL ? POOL_GROWTH_BYTES / bytes : 0; i-- > 0;)
        pool_give_back(pool, memory + i * bytes);
}

uint64_t type_bytes_slowly(struct type_size *known, uint64_t type)
{
    int64_t bytes = 0;
    known->epoch = __atomic_load_n(&mpi.type_epoch, __ATOMIC_RELAXED);
    known->type = type;
    known->bytes = ASK(SERVICE_TYPE_SIZE, type, &bytes) && bytes > 0 ? (uint64_t)bytes : 0;
    return known->bytes;
}

RARELY bool error_leaves_statuses(uint64_t result)
{
    int32_t error_class = 0;
    return (int32_t)result > 0 && ASK(SERVICE_ERROR_CLASS, result, &error_class) &&
           (error_class == mpi.abi.truncate_error || error_class == mpi.abi.in_status_error);
}

void rank_announce(const struct call *call, enum library library, int32_t rank, int32_t size)
{
    struct rank_block *block = &agent.process->rank;
    if (block->library != LIBRARY_NONE)
        return;
    block->thread = call->thread->index;
    block->rank = rank;
    block->size = size;
    block->job = agent.job;
    block->init_ticks = call->end_ticks;
    SHARED_STORE(block->library, library);
}
