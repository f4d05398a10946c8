/* The agent's side of shm/protocol.h. Every wait has a limit, and every failure is a plain false or -1. */
#ifndef SONDE_AGENT_CORE_LINK_H
#define SONDE_AGENT_CORE_LINK_H

#include "agent/core/system.h"
#include "shm/protocol.h"

#include <sys/socket.h>
#include <sys/un.h>

/* Remembers where the monitor is. False if ENVIRONMENT is not that of a run. */
bool link_configure(char *const *environment);

/* The same for the socket of that NAME, which may be NULL. */
bool link_set_name(const char *name);

enum link_holder {
    HOLDER_NOBODY,
    HOLDER_SELF,
    HOLDER_OTHER, /* another user, or one who accepts no more */
};

/* Which user listens in the monitor's name. It does not wait. */
enum link_holder link_find_holder(void);

/* Connects, fills in what every REQUEST says, and sends it followed by BODY. Returns the connection, or -1. */
int link_request(struct request *request, const void *body, size_t body_bytes);

/* The next reply other than REPLY_WORKING. *FD is the descriptor that came with it, or -1. */
bool link_receive(int connection, struct reply *reply, int *fd);

/* Accepts -1. */
void link_close(int fd);

/* A socket that listens in the monitor's name, or -1 if there is one already. */
int link_listen(void);

/* Starts `PROGRAM monitor ARGUMENT` on LISTENER, which it closes. ARGUMENT may be NULL. */
void link_spawn_monitor(int listener, const char *program, const char *argument, char *const *environment);

/* On a host that `sonde run` is not on, starts the monitor unless another process has. False elsewhere. */
bool link_start_monitor(char *const *environment);

#endif
