/* Every MPI function that is more than a local query, and the commonest queries. table.h explains the signatures. */
#include "calls/table.h"

#include <glib.h>
#include <string.h>

/* clang-format off */
#define SEND(mode)            CALL_SEND, ACTION_SEND, mode, 0
#define COLLECTIVE(operation) CALL_COLLECTIVE, ACTION_COLLECTIVE, OPERATION_##operation, 0
#define CREATE(how)           CALL_MANAGEMENT, ACTION_CREATE, CREATE_##how, 0
#define ACCESS(kind)          CALL_ONE_SIDED, ACTION_ACCESS, EVENT_##kind, 0
#define IO(kind, flags)       CALL_FILE, ACTION_FILE, EVENT_##kind, flags
#define AS(role, action)      CALL_##role, ACTION_##action, 0, 0

/*
 * A row stands for its other forms too, which differ in the same way throughout the standard: NAME_c has large counts;
 * Iname, and Rname among the one-sided, ends in a request instead of a status; NAME_init is persistent.
 */
static const struct call_row rows[] = {
    {"Init",                         "..",           AS(INIT, INIT)},
    {"Init_thread",                  "....",         AS(INIT, INIT)},
    {"Session_init",                 "..C",          AS(INIT, INIT)},
    {"Finalize",                     "",             AS(FINALIZE, FINALIZE)},
    {"Session_finalize",             "C",            AS(FINALIZE, FINALIZE)},
    {"Abort",                        "..",           AS(MANAGEMENT, TIME)},
    {"Wtime",                        "",             AS(LOCAL, QUERY)},
    {"Comm_rank",                    "..",           AS(LOCAL, QUERY)},
    {"Comm_size",                    "..",           AS(LOCAL, QUERY)},
    {"Get_count",                    "...",          AS(LOCAL, QUERY)},
    {"Type_commit",                  ".",            AS(LOCAL, CHANGE_TYPE)},
    {"Type_dup",                     "..",           AS(LOCAL, CHANGE_TYPE)},
    {"Type_free",                    ".",            AS(LOCAL, CHANGE_TYPE)},

    {"Send",                         "bntpgc",       SEND(0)},
    {"Rsend",                        "bntpgc",       SEND(0)},
    {"Ssend",                        "bntpgc",       SEND(EVENT_SYNCHRONOUS)},
    {"Bsend",                        "bntpgc",       SEND(EVENT_BUFFERED)},
    {"Psend_init",                   "bkntpgc.r",    CALL_SEND, ACTION_SEND, 0, RULE_PERSISTENT | RULE_LARGE},
    {"Pready",                       "..",           AS(SEND, TIME)},
    {"Pready_list",                  "...",          AS(SEND, TIME)},
    {"Pready_range",                 "...",          AS(SEND, TIME)},
    {"Buffer_detach",                "..",           AS(WAIT, TIME)},
    {"Recv",                         "BNTPGcs",      AS(RECEIVE, RECEIVE)},
    {"Precv_init",                   "BkNTPGc.r",    CALL_RECEIVE, ACTION_RECEIVE, 0, RULE_PERSISTENT | RULE_LARGE},
    {"Mrecv",                        "BNTms",        AS(RECEIVE, RECEIVE_MATCHED)},
    {"Sendrecv",                     "bntpgBNTPGcs", AS(EXCHANGE, EXCHANGE)},
    {"Sendrecv_replace",             "bntpgPGcs",    AS(EXCHANGE, EXCHANGE)},
    {"Probe",                        "PGcs",         AS(PROBE, PROBE)},
    {"Mprobe",                       "PGcms",        AS(PROBE, PROBE)},
    {"Iprobe",                       "PGcfs",        AS(POLL, PROBE)},
    {"Improbe",                      "PGcfms",       AS(POLL, PROBE)},
    {"Start",                        "r",            AS(START, START)},
    {"Startall",                     "kr",           AS(START, START)},
    {"Wait",                         "rs",           AS(WAIT, WAIT)},
    {"Waitall",                      "krs",          AS(WAIT, WAIT)},
    {"Waitany",                      "kris",         AS(WAIT, WAIT)},
    {"Waitsome",                     "krois",        AS(WAIT, WAIT)},
    {"Test",                         "rfs",          AS(POLL, TEST)},
    {"Testall",                      "krfs",         AS(POLL, TEST)},
    {"Testany",                      "krifs",        AS(POLL, TEST)},
    {"Testsome",                     "krois",        AS(POLL, TEST)},
    {"Request_get_status",           ".f.",          AS(POLL, POLL)},
    {"Request_get_status_all",       "..f.",         AS(POLL, POLL)},
    {"Request_get_status_any",       "...f.",        AS(POLL, POLL)},
    {"Request_get_status_some",      "..f..",        AS(POLL, POLL)},
    {"Parrived",                     "..f",          AS(POLL, POLL)},
    {"Cancel",                       "r",            AS(MANAGEMENT, CANCEL)},
    {"Request_free",                 "r",            AS(MANAGEMENT, FREE_REQUEST)},

    {"Barrier",                      "c",            COLLECTIVE(BARRIER)},
    {"Bcast",                        "bntpc",        COLLECTIVE(BROADCAST)},
    {"Gather",                       "bntBNTpc",     COLLECTIVE(GATHER)},
    {"Gatherv",                      "bntBV.Tpc",    COLLECTIVE(GATHERV)},
    {"Scatter",                      "bntBNTpc",     COLLECTIVE(SCATTER)},
    {"Scatterv",                     "bv.tBNTpc",    COLLECTIVE(SCATTERV)},
    {"Allgather",                    "bntBNTc",      COLLECTIVE(ALLGATHER)},
    {"Allgatherv",                   "bntBV.Tc",     COLLECTIVE(ALLGATHERV)},
    {"Alltoall",                     "bntBNTc",      COLLECTIVE(ALLTOALL)},
    {"Alltoallv",                    "bv.tBV.Tc",    COLLECTIVE(ALLTOALLV)},
    {"Alltoallw",                    "bv.wBV.Wc",    COLLECTIVE(ALLTOALLW)},
    {"Allreduce",                    "bBnt.c",       COLLECTIVE(ALLREDUCE)},
    {"Reduce",                       "bBnt.pc",      COLLECTIVE(REDUCE)},
    {"Reduce_scatter",               "bBvt.c",       COLLECTIVE(REDUCE_SCATTER)},
    {"Reduce_scatter_block",         "bBnt.c",       COLLECTIVE(REDUCE_SCATTER_BLOCK)},
    {"Scan",                         "bBnt.c",       COLLECTIVE(SCAN)},
    {"Exscan",                       "bBnt.c",       COLLECTIVE(EXSCAN)},
    {"Neighbor_allgather",           "bntBNTc",      COLLECTIVE(NEIGHBOUR_ALLGATHER)},
    {"Neighbor_allgatherv",          "bntBV.Tc",     COLLECTIVE(NEIGHBOUR_ALLGATHER)},
    {"Neighbor_alltoall",            "bntBNTc",      COLLECTIVE(NEIGHBOUR_ALLTOALL)},
    {"Neighbor_alltoallv",           "bv.tBV.Tc",    COLLECTIVE(NEIGHBOUR_ALLTOALL)},
    {"Neighbor_alltoallw",           "bv.wBV.Wc",    COLLECTIVE(NEIGHBOUR_ALLTOALL)},

    {"Comm_dup",                     "cC",           CREATE(CLONE)},
    {"Comm_dup_with_info",           "c.C",          CREATE(CLONE)},
    {"Comm_idup",                    "cCr",          CREATE(CLONE)},
    {"Comm_idup_with_info",          "c.Cr",         CREATE(CLONE)},
    {"Comm_create",                  "c.C",          CREATE(PART)},
    {"Comm_split",                   "c..C",         CREATE(PART)},
    {"Comm_split_type",              "c...C",        CREATE(PART)},
    {"Cart_create",                  "c....C",       CREATE(PART)},
    {"Cart_sub",                     "c.C",          CREATE(PART)},
    {"Graph_create",                 "c....C",       CREATE(PART)},
    {"Dist_graph_create",            "c.......C",    CREATE(PART)},
    {"Dist_graph_create_adjacent",   "c........C",   CREATE(PART)},
    {"Intercomm_merge",              "c.C",          CREATE(PART)},
    {"Comm_shrink",                  ".C",           CREATE(APART)},
    {"Comm_create_group",            "..gC",         CREATE(APART)},
    {"Comm_create_from_group",       "....C",        CREATE(APART)},
    {"Intercomm_create",             "c....C",       CREATE(APART)},
    {"Intercomm_create_from_groups", ".......C",     CREATE(APART)},
    {"Comm_accept",                  "...cC",        CREATE(APART)},
    {"Comm_connect",                 "...cC",        CREATE(APART)},
    {"Comm_join",                    ".C",           CREATE(APART)},
    {"Comm_spawn",                   ".....cC.",     CREATE(APART)},
    {"Comm_spawn_multiple",          "......cC.",    CREATE(APART)},
    {"Comm_free",                    "C",            AS(MANAGEMENT, FREE)},
    {"Comm_disconnect",              "C",            AS(MANAGEMENT, FREE)},
    {"Comm_agree",                   "..",           AS(MANAGEMENT, TIME)},
    {"Comm_set_info",                "..",           AS(MANAGEMENT, TIME)},
    {"Lookup_name",                  "...",          AS(MANAGEMENT, TIME)},
    {"Publish_name",                 "...",          AS(MANAGEMENT, TIME)},
    {"Unpublish_name",               "...",          AS(MANAGEMENT, TIME)},

    {"Win_create",                   "....cC",       CREATE(CLONE)},
    {"Win_create_dynamic",           ".cC",          CREATE(CLONE)},
    {"Win_allocate",                 "...c.C",       CREATE(CLONE)},
    {"Win_allocate_shared",          "...c.C",       CREATE(CLONE)},
    {"Win_free",                     "C",            AS(MANAGEMENT, FREE)},
    {"Put",                          "bntp...c",     ACCESS(PUT)},
    {"Get",                          "bntp...c",     ACCESS(GET)},
    {"Accumulate",                   "bntp....c",    ACCESS(ATOMIC)},
    {"Get_accumulate",               "...bntp....c", ACCESS(ATOMIC)},
    {"Fetch_and_op",                 "..tp..c",      ACCESS(ATOMIC)},
    {"Compare_and_swap",             "...tp.c",      ACCESS(ATOMIC)},
    {"Win_fence",                    ".c",           CALL_SYNCHRONISE, ACTION_COLLECTIVE, OPERATION_FENCE, 0},
    {"Win_test",                     ".f",           AS(POLL, POLL)},
    {"Win_sync",                     ".",            AS(POLL, POLL)},
    {"Win_start",                    "...",          AS(SYNCHRONISE, TIME)},
    {"Win_complete",                 ".",            AS(SYNCHRONISE, TIME)},
    {"Win_post",                     "...",          AS(SYNCHRONISE, TIME)},
    {"Win_wait",                     ".",            AS(SYNCHRONISE, TIME)},
    {"Win_lock",                     "....",         AS(SYNCHRONISE, TIME)},
    {"Win_lock_all",                 "..",           AS(SYNCHRONISE, TIME)},
    {"Win_unlock",                   "..",           AS(SYNCHRONISE, TIME)},
    {"Win_unlock_all",               ".",            AS(SYNCHRONISE, TIME)},
    {"Win_flush",                    "..",           AS(SYNCHRONISE, TIME)},
    {"Win_flush_all",                ".",            AS(SYNCHRONISE, TIME)},
    {"Win_flush_local",              "..",           AS(SYNCHRONISE, TIME)},
    {"Win_flush_local_all",          ".",            AS(SYNCHRONISE, TIME)},

    {"File_open",                    "c...H",        CALL_FILE, ACTION_CREATE, CREATE_CLONE, 0},
    {"File_close",                   "H",            AS(FILE, FREE)},
    {"File_read",                    "hbnts",        IO(READ, 0)},
    {"File_read_at",                 "h.bnts",       IO(READ, 0)},
    {"File_read_shared",             "hbnts",        IO(READ, 0)},
    {"File_read_all",                "hbnts",        IO(READ, RULE_COLLECTIVE)},
    {"File_read_at_all",             "h.bnts",       IO(READ, RULE_COLLECTIVE)},
    {"File_read_ordered",            "hbnts",        IO(READ, RULE_COLLECTIVE)},
    {"File_read_all_begin",          "hbnt",         IO(READ, RULE_COLLECTIVE)},
    {"File_read_at_all_begin",       "h.bnt",        IO(READ, RULE_COLLECTIVE)},
    {"File_read_ordered_begin",      "hbnt",         IO(READ, RULE_COLLECTIVE)},
    {"File_write",                   "hbnts",        IO(WRITE, 0)},
    {"File_write_at",                "h.bnts",       IO(WRITE, 0)},
    {"File_write_shared",            "hbnts",        IO(WRITE, 0)},
    {"File_write_all",               "hbnts",        IO(WRITE, RULE_COLLECTIVE)},
    {"File_write_at_all",            "h.bnts",       IO(WRITE, RULE_COLLECTIVE)},
    {"File_write_ordered",           "hbnts",        IO(WRITE, RULE_COLLECTIVE)},
    {"File_write_all_begin",         "hbnt",         IO(WRITE, RULE_COLLECTIVE)},
    {"File_write_at_all_begin",      "h.bnt",        IO(WRITE, RULE_COLLECTIVE)},
    {"File_write_ordered_begin",     "hbnt",         IO(WRITE, RULE_COLLECTIVE)},
    {"File_read_all_end",            "...",          AS(FILE, TIME)},
    {"File_read_at_all_end",         "...",          AS(FILE, TIME)},
    {"File_read_ordered_end",        "...",          AS(FILE, TIME)},
    {"File_write_all_end",           "...",          AS(FILE, TIME)},
    {"File_write_at_all_end",        "...",          AS(FILE, TIME)},
    {"File_write_ordered_end",       "...",          AS(FILE, TIME)},
    {"File_delete",                  "..",           AS(FILE, TIME)},
    {"File_get_position_shared",     "..",           AS(FILE, TIME)},
    {"File_get_size",                "..",           AS(FILE, TIME)},
    {"File_preallocate",             "..",           AS(FILE, TIME)},
    {"File_seek",                    "...",          AS(FILE, TIME)},
    {"File_seek_shared",             "...",          AS(FILE, TIME)},
    {"File_set_atomicity",           "..",           AS(FILE, TIME)},
    {"File_set_info",                "..",           AS(FILE, TIME)},
    {"File_set_size",                "..",           AS(FILE, TIME)},
    {"File_set_view",                "......",       AS(FILE, TIME)},
    {"File_sync",                    ".",            AS(FILE, TIME)},
};

static const char *const services[] = {
    [SERVICE_COMM_RANK] = "Comm_rank",
    [SERVICE_COMM_SIZE] = "Comm_size",
    [SERVICE_COMM_TEST_INTER] = "Comm_test_inter",
    [SERVICE_COMM_GROUP] = "Comm_group",
    [SERVICE_COMM_REMOTE_GROUP] = "Comm_remote_group",
    [SERVICE_GROUP_RANK] = "Group_rank",
    [SERVICE_GROUP_SIZE] = "Group_size",
    [SERVICE_GROUP_TRANSLATE_RANKS] = "Group_translate_ranks",
    [SERVICE_GROUP_FREE] = "Group_free",
    [SERVICE_TYPE_SIZE] = "Type_size_x",
    [SERVICE_QUERY_THREAD] = "Query_thread",
    [SERVICE_ERROR_CLASS] = "Error_class",
    [SERVICE_TOPO_TEST] = "Topo_test",
    [SERVICE_CARTDIM_GET] = "Cartdim_get",
    [SERVICE_CART_SHIFT] = "Cart_shift",
    [SERVICE_GRAPH_NEIGHBORS_COUNT] = "Graph_neighbors_count",
    [SERVICE_GRAPH_NEIGHBORS] = "Graph_neighbors",
    [SERVICE_DIST_GRAPH_NEIGHBORS_COUNT] = "Dist_graph_neighbors_count",
    [SERVICE_DIST_GRAPH_NEIGHBORS] = "Dist_graph_neighbors",
    [SERVICE_COMM_F2C] = "Comm_f2c",
    [SERVICE_GROUP_FROM_SESSION_PSET] = "Group_from_session_pset",
    [SERVICE_REQUEST_GET_STATUS_ALL] = "Request_get_status_all",
    [SERVICE_TYPE_F2C] = "Type_f2c",
    [SERVICE_SEND] = "Send",
    [SERVICE_ISEND] = "Isend",
    [SERVICE_RECV] = "Recv",
    [SERVICE_IPROBE] = "Iprobe",
    [SERVICE_TEST] = "Test",
    [SERVICE_TESTANY] = "Testany",
    [SERVICE_TESTSOME] = "Testsome",
    [SERVICE_REQUEST_GET_STATUS] = "Request_get_status",
    [SERVICE_REQUEST_FREE] = "Request_free",
    [SERVICE_ALLGATHER] = "Allgather",
    [SERVICE_COMM_DUP] = "Comm_dup",
    [SERVICE_COMM_GET_ERRHANDLER] = "Comm_get_errhandler",
    [SERVICE_COMM_SET_ERRHANDLER] = "Comm_set_errhandler",
    [SERVICE_ERRHANDLER_FREE] = "Errhandler_free",
};
/* clang-format on */

static const struct call_row *find_row(const char *name)
{
    for (size_t i = 0; i < G_N_ELEMENTS(rows); i++) {
        if (rows[i].name[0] == name[0] && strcmp(rows[i].name, name) == 0)
            return &rows[i];
    }
    return NULL;
}

static bool cut_suffix(char *name, const char *suffix)
{
    if (!g_str_has_suffix(name, suffix))
        return false;
    name[strlen(name) - strlen(suffix)] = '\0';
    return true;
}

/* Turns Isend into Send, Rput into Put, and File_iread into File_read. */
static bool cut_immediate(char *name)
{
    char *letter = g_str_has_prefix(name, "File_") ? name + strlen("File_") : name;
    if (letter == name ? *letter != 'I' && *letter != 'R' : *letter != 'i')
        return false;
    memmove(letter, letter + 1, strlen(letter));
    name[0] = g_ascii_toupper(name[0]);
    return true;
}

void mpi_table_describe(const char *name, struct call_description *description)
{
    char base[CALL_NAME_BYTES], signature[2 * WRAP_ARGUMENT_COUNT_MAX];
    g_strlcpy(base, name, sizeof base);
    description->rule.flags = cut_suffix(base, "_c") ? RULE_LARGE : 0;
    for (unsigned service = 1; service < G_N_ELEMENTS(services); service++) {
        if (services[service][0] == *name && strcmp(services[service], name) == 0)
            description->rule.service = (uint8_t)service;
    }

    const struct call_row *row = find_row(base);
    if (row != NULL) {
        call_row_apply(row, row->signature, description);
        return;
    }
    bool is_persistent = cut_suffix(base, "_init");
    if ((!is_persistent && !cut_immediate(base)) || (row = find_row(base)) == NULL)
        return;
    g_strlcpy(signature, row->signature, sizeof signature);
    cut_suffix(signature, "s");
    g_strlcat(signature, is_persistent && row->role == CALL_COLLECTIVE ? ".r" : "r", sizeof signature);
    description->rule.flags |= is_persistent ? RULE_PERSISTENT : 0;
    call_row_apply(row, signature, description);
}
