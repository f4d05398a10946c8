/* The meaning of a wrap_rule's fields for MPI and OpenSHMEM. src/calls has the rules, and src/agent/mpi obeys them. */
#ifndef SONDE_SHM_MPI_RULES_H
#define SONDE_SHM_MPI_RULES_H

enum mpi_abi {
    ABI_NONE, /* OpenSHMEM and Fortran bindings need none */
    ABI_OPEN_MPI,
    ABI_MPICH,
};

/* A comment names the variant. */
enum mpi_action {
    ACTION_QUERY,   /* counted, and timed as the budget allows */
    ACTION_TIME,    /* counted and timed */
    ACTION_BINDING, /* a form for another language, which calls the C one */
    ACTION_INIT,
    ACTION_FINALIZE,
    ACTION_CHANGE_TYPE,
    ACTION_SEND, /* enum event_flag */
    ACTION_RECEIVE,
    ACTION_EXCHANGE,
    ACTION_PROBE,
    ACTION_RECEIVE_MATCHED,
    ACTION_START,
    ACTION_WAIT,
    ACTION_TEST,
    ACTION_POLL, /* with no request to complete */
    ACTION_FREE_REQUEST,
    ACTION_CANCEL,
    ACTION_COLLECTIVE, /* enum operation */
    ACTION_CREATE,     /* enum creation */
    ACTION_FREE,
    ACTION_ACCESS, /* enum event_kind */
    ACTION_FILE,   /* enum event_kind */
    ACTION_SHMEM_INIT,
    ACTION_SHMEM_ACCESS,     /* enum event_kind */
    ACTION_SHMEM_COLLECTIVE, /* enum operation */
    ACTION_COUNT,
};

enum creation {
    CREATE_PART,  /* by all members of the parent, some of whom are in it */
    CREATE_CLONE, /* with the parent's members, in its order: a duplicate, a window, a file */
    CREATE_APART, /* without a parent that all its members take part through */
};

enum mpi_rule_flag {
    RULE_LARGE = 1 << 0, /* counts have 64 bits */
    RULE_PERSISTENT = 1 << 1,
    RULE_FILE_HANDLE =
        1 << 2,               /* the handle that it uses, makes or frees is a file's, which is a pointer in every ABI */
    RULE_COLLECTIVE = 1 << 3, /* of file access */
    RULE_SEND_COUNTS = 1 << 4, /* the count is an array, with one for each peer */
    RULE_RECEIVE_COUNTS = 1 << 5,
    RULE_TYPES = 1 << 6,     /* the types are arrays */
    RULE_NO_C_FORM = 1 << 7, /* a binding of something that is no MPI call, such as a predefined callback */
};

/* Each of the first five is followed by its counterpart for receiving. */
enum mpi_argument {
    ARGUMENT_BUFFER,
    ARGUMENT_COUNT = ARGUMENT_BUFFER + 2,
    ARGUMENT_TYPE = ARGUMENT_COUNT + 2,
    ARGUMENT_PEER = ARGUMENT_TYPE + 2, /* or the root */
    ARGUMENT_TAG = ARGUMENT_PEER + 2,
    ARGUMENT_HANDLE = ARGUMENT_TAG + 2, /* a communicator, window or file; the start of OpenSHMEM's active set */
    ARGUMENT_NEW_HANDLE,                /* points to the handle that is made or freed */
    ARGUMENT_REQUEST,
    ARGUMENT_NUMBER, /* of requests, or of a message's partitions */
    ARGUMENT_STATUS,
    ARGUMENT_FLAG,
    ARGUMENT_INDEX,
    ARGUMENT_DONE, /* points to the number of indexes */
    ARGUMENT_MESSAGE,
};

enum direction {
    SENDING,
    RECEIVING,
};

/* What wrappers ask the library. All are local. */
enum mpi_service {
    SERVICE_NONE,
    SERVICE_COMM_RANK,
    SERVICE_COMM_SIZE,
    SERVICE_COMM_TEST_INTER,
    SERVICE_COMM_GROUP,
    SERVICE_COMM_REMOTE_GROUP,
    SERVICE_GROUP_RANK,
    SERVICE_GROUP_SIZE,
    SERVICE_GROUP_TRANSLATE_RANKS,
    SERVICE_GROUP_FREE,
    SERVICE_TYPE_SIZE,
    SERVICE_QUERY_THREAD,
    SERVICE_ERROR_CLASS,
    SERVICE_TOPO_TEST,
    SERVICE_CARTDIM_GET,
    SERVICE_CART_SHIFT,
    SERVICE_GRAPH_NEIGHBORS_COUNT,
    SERVICE_GRAPH_NEIGHBORS,
    SERVICE_DIST_GRAPH_NEIGHBORS_COUNT,
    SERVICE_DIST_GRAPH_NEIGHBORS,
    SERVICE_OPTIONAL, /* from here on, an MPI may lack them */
    SERVICE_COMM_F2C = SERVICE_OPTIONAL,
    SERVICE_GROUP_FROM_SESSION_PSET,
    SERVICE_REQUEST_GET_STATUS_ALL, /* never called: it shows that the library has MPI 4.1 */
    SERVICE_TYPE_F2C,
    SERVICE_FOR_INJECTION, /* which alone uses these, and they need not be local */
    SERVICE_SEND = SERVICE_FOR_INJECTION,
    SERVICE_ISEND,
    SERVICE_RECV,
    SERVICE_IPROBE,
    SERVICE_TEST,
    SERVICE_TESTANY,
    SERVICE_TESTSOME,
    SERVICE_REQUEST_GET_STATUS,
    SERVICE_REQUEST_FREE,
    SERVICE_ALLGATHER,
    SERVICE_COMM_DUP,
    SERVICE_COMM_GET_ERRHANDLER,
    SERVICE_COMM_SET_ERRHANDLER,
    SERVICE_ERRHANDLER_FREE,
    SERVICE_SHMEM_MY_PE,
    SERVICE_SHMEM_N_PES,
    SERVICE_COUNT,
};

#endif
