#include "agent/core/link.h"

#include "agent/core/agent.h"
#include "shm/ticks.h"

#include <errno.h>
#include <sys/time.h>

static struct sockaddr_un address;
static size_t address_bytes;

/* A monitor that has stopped answering costs one wait, not one for every request. */
static bool gave_up;

bool link_configure(char *const *environment)
{
    return link_set_name(environment_find(environment, ENV_SOCKET));
}

bool link_set_name(const char *name)
{
    if (name == NULL || *name == '\0' || text_length(name) >= sizeof address.sun_path)
        return false;
    address.sun_family = AF_UNIX;
    bytes_copy(address.sun_path + 1, name, text_length(name));
    address_bytes = offsetof(struct sockaddr_un, sun_path) + 1 + text_length(name);
    return true;
}

void link_close(int fd)
{
    if (fd >= 0)
        SYSTEM(SYS_close, fd);
}

static int new_socket(void)
{
    return (int)SYSTEM(SYS_socket, AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0);
}

int link_listen(void)
{
    int fd = new_socket();
    if (fd >= 0 && SYSTEM(SYS_bind, fd, &address, address_bytes) == 0 && SYSTEM(SYS_listen, fd, SOMAXCONN) == 0)
        return fd;
    link_close(fd);
    return -1;
}

static bool is_same_user(int fd)
{
    struct ucred peer = {.uid = (uid_t)-1};
    socklen_t peer_bytes = sizeof peer;
    return SYSTEM(SYS_getsockopt, fd, SOL_SOCKET, SO_PEERCRED, &peer, &peer_bytes) == 0 &&
           peer.uid == (uid_t)SYSTEM(SYS_geteuid);
}

enum link_holder link_find_holder(void)
{
    int fd = (int)SYSTEM(SYS_socket, AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    long result = SYSTEM(SYS_connect, fd, &address, address_bytes);
    bool is_self = result == 0 && is_same_user(fd);
    link_close(fd);
    return is_self ? HOLDER_SELF : result == -ECONNREFUSED ? HOLDER_NOBODY : HOLDER_OTHER;
}

static int connect_to_monitor(void)
{
    int fd = gave_up || (agent.process != NULL && SHARED_LOAD(agent.process->monitor_is_silent)) ? -1 : new_socket();
    if (fd < 0)
        return -1;
    struct timeval limit = {.tv_sec = MONITOR_SILENCE_MS / 1000};
    SYSTEM(SYS_setsockopt, fd, SOL_SOCKET, SO_SNDTIMEO, &limit, sizeof limit);
    SYSTEM(SYS_setsockopt, fd, SOL_SOCKET, SO_RCVTIMEO, &limit, sizeof limit);

    if (SYSTEM(SYS_connect, fd, &address, address_bytes) == 0 && is_same_user(fd))
        return fd;
    link_close(fd);
    return -1;
}

int link_request(struct request *request, const void *body, size_t body_bytes)
{
    int fd = connect_to_monitor();
    if (fd < 0)
        return -1;
    request->version = PROTOCOL_VERSION;
    request->process = agent.number;
    request->pid = (int32_t)SYSTEM(SYS_getpid);
    request->rank = agent.rank;
    request->agent_start = (uintptr_t)__ehdr_start;
    request->agent_end = (uintptr_t)etext;
    request->thunks_start = (uintptr_t)arch_thunks;
    if (request->start_ticks == 0)
        request->start_ticks = ticks_now();

    struct iovec parts[] = {{request, sizeof *request}, {(void *)body, body_bytes}};
    struct msghdr message = {.msg_iov = parts, .msg_iovlen = 2};
    if (SYSTEM(SYS_sendmsg, fd, &message, MSG_NOSIGNAL) == (long)(sizeof *request + body_bytes))
        return fd;
    link_close(fd);
    return -1;
}

static bool receive_one(int connection, struct reply *reply, int *fd)
{
    union {
        struct cmsghdr header;
        uint8_t bytes[CMSG_SPACE(sizeof(int))];
    } control = {0};
    struct iovec part = {reply, sizeof *reply};
    struct msghdr message = {
        .msg_iov = &part, .msg_iovlen = 1, .msg_control = &control, .msg_controllen = sizeof control};

    long received;
    do
        received = SYSTEM(SYS_recvmsg, connection, &message, MSG_CMSG_CLOEXEC);
    while (received == -EINTR);
    gave_up |= received == -EAGAIN;
    if (gave_up && agent.process != NULL)
        SHARED_STORE(agent.process->monitor_is_silent, 1);

    *fd = -1;
    if (received > 0 && control.header.cmsg_type == SCM_RIGHTS && control.header.cmsg_len == CMSG_LEN(sizeof(int)))
        bytes_copy(fd, CMSG_DATA(&control.header), sizeof *fd);
    return received == sizeof *reply;
}

bool link_receive(int connection, struct reply *reply, int *fd)
{
    /* The monitor says that it is working about once a second. */
    for (unsigned waited_s = 0; waited_s < MONITOR_PATIENCE_S; waited_s++) {
        if (!receive_one(connection, reply, fd))
            return false;
        if (reply->kind != REPLY_WORKING)
            return true;
    }
    return false;
}
