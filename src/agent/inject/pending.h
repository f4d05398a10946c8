/*
 * Operations whose completion is still hidden. One that has ended is *settled* when the other ranks' times have come
 * or been given up, which tells when it is due. From then on it is visible, and sonde forgets it.
 */
#ifndef SONDE_AGENT_INJECT_PENDING_H
#define SONDE_AGENT_INJECT_PENDING_H

#include "agent/inject/stamps.h"

enum {
    STAMP_GRACE_NS = 2000, /* a stamp may be sent just after its message */
};

enum part {
    PART_SEND = 1 << 0,
    PART_RECEIVE = 1 << 1,
    PART_ROUNDS = 1 << 2,
};

struct outgoing {
    struct address to;
    uint64_t bytes;
    uint8_t mode; /* enum event_flag */
};

struct incoming {
    struct address wanted, from;       /* the first may have wildcards; the second holds once it has ended */
    struct communicator *communicator; /* held */
    uint64_t bytes;
    int64_t posting_ns; /* how long the call took that posted it, which may have copied the message */
    bool lacks_status, may_be_cancelled;
    bool has_stamp; /* from a matched probe */
    struct stamp stamp;
};

/* This rank's way through a collective's rounds. */
struct walk {
    struct step *steps, *next;
    uint64_t key;
    int64_t slowed_ns;           /* how far it has come on the slower network */
    int64_t entered_ns;          /* the last entry among the ranks that it has heard of */
    int64_t link_ns, longest_ns; /* its messages' time on links, and the most that the slower network can add */
};

struct pending {
    struct pending *next;          /* in its bucket */
    struct pending *older, *newer; /* among those that are not settled */
    uint64_t handle;
    uint8_t parts, unsettled; /* enum part */
    bool is_persistent, is_listed, has_failed;
    bool
        is_claimed; /* by the thread that is looking at it. Requests that were complete from the start share a handle */
    int64_t begun_ns, due_ns;
    struct sighting sighting; /* its end is 0 until then */
    struct outgoing out;
    struct incoming in;
    struct walk walk;
};

/* pending.c */

void pending_clear(struct pending *pending);

/* Keeps a copy of PENDING under HANDLE, and returns that; or NULL without memory. */
struct pending *pending_keep(struct pending *pending, uint64_t handle);

/* Keeps and lists it under the request that CALL has made, if there is anything to hide. */
void pending_keep_request(struct pending *pending, const struct call *call);

/* NULL if nothing about HANDLE is hidden. What is claimed must be released or forgotten. */
struct pending *pending_claim(uint64_t handle);
void pending_release(struct pending *pending);
void pending_forget(struct pending *pending);
void pending_rename(struct pending *pending, uint64_t handle);

/* Begins its parts, but for the send, as of BEGUN_NS. */
void pending_begin(struct pending *pending, int64_t begun_ns);

/* Lets others see that it is not settled. Only for one that is kept. */
void pending_list(struct pending *pending);

/* Says that it has really ended just now, with STATUS. */
void pending_end(struct pending *pending, int64_t since_ns, bool is_direct, const int32_t *status);

/* Looks at it once, within a call that began at SINCE_NS. */
bool pending_is_settled(struct pending *pending, int64_t since_ns);

/* Gives up the stamps that it has not had. */
void pending_abandon(struct pending *pending);

/* Lets the library make progress, by a look at one of the others in turn if there are any. */
void pending_progress(int64_t since_ns);

/* Waits for DUE_NS, while the library makes progress. */
void hold_until(int64_t due_ns, int64_t since_ns);

/* Holds a blocking call, whose operation has ended, until that is due. */
void pending_hold(struct pending *pending);

/* Asks the library without completing the request. An error counts as an end, and is left for the program to meet. */
bool request_has_ended(uint64_t handle, int32_t *status, bool *has_failed);

/* MPICH 5 makes a persistent request inactive when asked whether it has ended, and the program then loses its status.
 */
bool pending_bears_no_look(const struct pending *pending);

/* How many stamps for FROM belong to receives that were posted before POSTED_NS. */
uint32_t pending_count_earlier(struct address from, int64_t posted_ns, int64_t since_ns);

/* settling.c. The functions that settle a part return false if it is too early, and else raise `due_ns`. */

/* Sends the stamp. The sender depends on no other rank's time, so this settles its part. */
void send_begin(struct pending *pending, int64_t sent_ns, bool is_ahead_of_message);
bool receive_settle(struct pending *pending);

/* When a probe may find the message that has STAMP. */
int64_t probe_due_ns(const struct stamp *stamp, int32_t peer, struct sighting sighting);

/* collectives.c */
void walk_begin(struct pending *pending);
bool walk_settle(struct pending *pending);
void walk_free(struct walk *walk);

#endif
