#include "crew/link.h"

#include <errno.h>
#include <fcntl.h>
#include <ifaddrs.h>
#include <net/if.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <sys/random.h>
#include <sys/socket.h>
#include <unistd.h>

enum {
    CONNECTING_US = 2 * 1000 * 1000,
    PROVING_S = 2,
    QUEUEING_S = 20, /* the leader hears one proof at a time */
    NONCE_BYTES = 16,
    PROOF_BYTES = 32,
    SILENCE_S = 10, /* between the probes of a host that may be gone */
    SILENT_PROBES = 6,
};

static bool fill_randomly(void *bytes, size_t size)
{
    return getrandom(bytes, size, 0) == (ssize_t)size;
}

/* Without those of the loopback device. Returns how many. */
static uint32_t list_own_addresses(uint32_t addresses[DOOR_ADDRESSES_MAX])
{
    struct ifaddrs *all = NULL;
    uint32_t count = 0;
    if (getifaddrs(&all) != 0)
        return 0;
    for (const struct ifaddrs *each = all; each && count < DOOR_ADDRESSES_MAX; each = each->ifa_next)
        if (each->ifa_addr && each->ifa_addr->sa_family == AF_INET &&
            (each->ifa_flags & (IFF_UP | IFF_LOOPBACK)) == IFF_UP)
            addresses[count++] = ((const struct sockaddr_in *)(void *)each->ifa_addr)->sin_addr.s_addr;
    freeifaddrs(all);
    return count;
}

int door_open(struct door *door)
{
    memset(door, 0, sizeof *door);
    struct sockaddr_in place = {.sin_family = AF_INET};
    socklen_t size = sizeof place;
    int listener = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (listener < 0)
        return -1;
    if (!fill_randomly(door->secret, sizeof door->secret) || bind(listener, (struct sockaddr *)&place, size) != 0 ||
        listen(listener, SOMAXCONN) != 0 || getsockname(listener, (struct sockaddr *)&place, &size) != 0) {
        close(listener);
        return -1;
    }
    g_strlcpy(door->host, g_get_host_name(), sizeof door->host);
    door->address_count = list_own_addresses(door->addresses);
    door->port = place.sin_port;
    return listener;
}

void link_set_patience(int link, int seconds)
{
    const struct timeval time = {seconds, 0};
    setsockopt(link, SOL_SOCKET, SO_RCVTIMEO, &time, sizeof time);
    setsockopt(link, SOL_SOCKET, SO_SNDTIMEO, &time, sizeof time);
}

static bool send_all(int link, const void *bytes, size_t size, int flags)
{
    for (size_t done = 0; done < size;) {
        ssize_t count = send(link, (const char *)bytes + done, size - done, flags | MSG_NOSIGNAL);
        if (count < 0 && errno != EINTR)
            return false;
        done += (size_t)MAX(count, 0);
    }
    return true;
}

static bool receive_all(int link, void *bytes, size_t size)
{
    for (size_t done = 0; done < size;) {
        ssize_t count = recv(link, (char *)bytes + done, size - done, 0);
        if (count == 0 || (count < 0 && errno != EINTR))
            return false;
        done += (size_t)MAX(count, 0);
    }
    return true;
}

bool link_send(int link, const GByteArray *parcel)
{
    return send_all(link, &parcel->len, sizeof parcel->len, parcel->len > 0 ? MSG_MORE : 0) &&
           send_all(link, parcel->data, parcel->len, 0);
}

bool link_receive(int link, GByteArray *parcel)
{
    guint size;
    if (receive_all(link, &size, sizeof size) && receive_all(link, g_byte_array_set_size(parcel, size)->data, size))
        return true;
    g_byte_array_set_size(parcel, 0);
    return false;
}

/* NONCES are the leader's and the other's. */
static void prove(const struct door *door, bool is_leader, uint8_t nonces[2][NONCE_BYTES], uint8_t proof[PROOF_BYTES])
{
    GHmac *sum = g_hmac_new(G_CHECKSUM_SHA256, door->secret, sizeof door->secret);
    g_hmac_update(sum, (const guchar *)(is_leader ? "L" : "T"), 1);
    g_hmac_update(sum, nonces[0], NONCE_BYTES);
    g_hmac_update(sum, nonces[1], NONCE_BYTES);
    gsize size = PROOF_BYTES;
    g_hmac_get_digest(sum, proof, &size);
    g_hmac_unref(sum);
}

static bool exchange_proofs(int link, const struct door *door, bool is_leader)
{
    uint8_t nonces[2][NONCE_BYTES], own[PROOF_BYTES], wanted[PROOF_BYTES], given[PROOF_BYTES];
    if (!fill_randomly(nonces[!is_leader], NONCE_BYTES) || !send_all(link, nonces[!is_leader], NONCE_BYTES, 0) ||
        !receive_all(link, nonces[is_leader], NONCE_BYTES))
        return false;
    prove(door, is_leader, nonces, own);
    prove(door, !is_leader, nonces, wanted);
    return send_all(link, own, PROOF_BYTES, 0) && receive_all(link, given, PROOF_BYTES) &&
           memcmp(given, wanted, PROOF_BYTES) == 0;
}

/* Returns LINK, or closes it. */
static int establish(int link, const struct door *door, bool is_leader)
{
    static const struct {
        int level, name, value;
    } options[] = {
        {IPPROTO_TCP, TCP_NODELAY, 1},
        {SOL_SOCKET, SO_KEEPALIVE, 1},
        {IPPROTO_TCP, TCP_KEEPIDLE, SILENCE_S},
        {IPPROTO_TCP, TCP_KEEPINTVL, SILENCE_S},
        {IPPROTO_TCP, TCP_KEEPCNT, SILENT_PROBES},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(options); i++)
        setsockopt(link, options[i].level, options[i].name, &options[i].value, sizeof(int));
    link_set_patience(link, is_leader ? PROVING_S : QUEUEING_S);
    if (fcntl(link, F_SETFL, 0) == 0 && exchange_proofs(link, door, is_leader))
        return link;
    close(link);
    return -1;
}

int link_admit(int listener, const struct door *door)
{
    int link = accept4(listener, NULL, NULL, SOCK_CLOEXEC);
    return link >= 0 ? establish(link, door, true) : -1;
}

/* An address that two hosts have, such as that of a bridge for containers, leads to neither from the other. */
static uint32_t list_ways(const struct door *door, uint32_t ways[DOOR_ADDRESSES_MAX + 1])
{
    uint32_t own[DOOR_ADDRESSES_MAX], own_count = list_own_addresses(own), count = 0;
    if (g_str_equal(door->host, g_get_host_name()))
        ways[count++] = htonl(INADDR_LOOPBACK);
    for (uint32_t i = 0; i < door->address_count; i++) {
        bool is_own = false;
        for (uint32_t j = 0; j < own_count; j++)
            is_own |= own[j] == door->addresses[i];
        if (!is_own)
            ways[count++] = door->addresses[i];
    }
    return count;
}

static int knock(uint32_t address, uint16_t port)
{
    struct sockaddr_in place = {.sin_family = AF_INET, .sin_port = port, .sin_addr = {address}};
    int link = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (link < 0 || connect(link, (struct sockaddr *)&place, sizeof place) == 0 || errno == EINPROGRESS)
        return link;
    close(link);
    return -1;
}

/* Takes one that has been answered or refused out of KNOCKS; -1 if there is none by LIMIT_US. */
static int take_answered(struct pollfd *knocks, uint32_t count, int64_t limit_us)
{
    bool has_any = false;
    for (uint32_t i = 0; i < count; i++)
        has_any |= knocks[i].fd >= 0;
    if (!has_any || poll(knocks, count, (int)MAX((limit_us - g_get_monotonic_time()) / 1000, 0)) <= 0)
        return -1;
    while (knocks->revents == 0)
        knocks++;
    int link = knocks->fd;
    knocks->fd = -1;
    return link;
}

/*
 * All ways are tried at once, since some may be filtered. The others are given up before the proofs, or the leader
 * would wait for those on a connection that is silent.
 */
int link_connect(const struct door *door)
{
    uint32_t ways[DOOR_ADDRESSES_MAX + 1], count = list_ways(door, ways);
    struct pollfd knocks[DOOR_ADDRESSES_MAX + 1];
    for (uint32_t i = 0; i < count; i++)
        knocks[i] = (struct pollfd){knock(ways[i], door->port), POLLOUT, 0};
    int64_t limit_us = g_get_monotonic_time() + CONNECTING_US;
    int link, failure;
    while ((link = take_answered(knocks, count, limit_us)) >= 0 &&
           (getsockopt(link, SOL_SOCKET, SO_ERROR, &failure, &(socklen_t){sizeof failure}) != 0 || failure != 0))
        close(link);
    for (uint32_t i = 0; i < count; i++)
        if (knocks[i].fd >= 0)
            close(knocks[i].fd);
    return link >= 0 ? establish(link, door, false) : -1;
}
