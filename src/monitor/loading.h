/* Answering an agent that has announced modules: which of them to patch, and how. */
#ifndef SONDE_MONITOR_LOADING_H
#define SONDE_MONITOR_LOADING_H

#include "monitor/lives.h"
#include "shm/protocol.h"

struct loading;

/*
 * Takes up a REQUEST_START or REQUEST_LOAD of BYTES bytes from PID, and sends the welcome on CONNECTION. Returns NULL
 * if the request is malformed or there is nothing more to say.
 */
struct loading *loading_begin(struct session *session, struct lives *lives, int connection, pid_t pid,
                              const struct request *request, size_t bytes, uint32_t welcome_flags);

/* Has PID sampled from outside, as if it had sent REQUEST, though its agent has stepped aside. */
bool loading_adopt(struct session *session, struct lives *lives, pid_t pid, const struct request *request,
                   size_t bytes);

/* Sends the orders that are ready, in the loader's order. True once all has been sent, or the process has gone. */
bool loading_continue(struct loading *loading);

void loading_free(struct loading *loading);

#endif
