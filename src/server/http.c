#include "server/http.h"

#include "server/page.h"

#include <errno.h>
#include <microhttpd.h>
#include <netinet/in.h>
#include <string.h>
#include <sys/random.h>
#include <unistd.h>

#if MHD_VERSION >= 0x00097002
typedef enum MHD_Result http_result;
#else
typedef int http_result; /* as in RHEL 8 */
#endif

enum {
    TOKEN_BYTES = 16,
    TOKEN_LENGTH = 2 * TOKEN_BYTES,
    MOST_CONNECTIONS = 256,
    IDLE_LIMIT_S = 15,
    REQUEST_BYTES = 256 << 10, /* a selection of every second of 65,536 ranks fits */
    MOST_PARAMETERS = 32,
};

#define JSON_TYPE "application/json"
#define SCRIPT_TYPE "text/javascript; charset=utf-8"

struct http {
    int fd; /* until the daemon has it */
    uint16_t port;
    char token[TOKEN_LENGTH + 1];
    const struct site *site;
    struct MHD_Daemon *daemon;
};

struct reply {
    unsigned status;
    const char *type;
    char *body;
};

static struct reply refusal(unsigned status, const char *why)
{
    g_autofree char *valid = g_utf8_make_valid(why, -1);
    return (struct reply){status, JSON_TYPE, answer_text(json_pack("{ss}", "error", valid))};
}

/* A page elsewhere can point its own name at loopback, but can't hide that name. A tunnel may change the port. */
static bool is_loopback(const char *host)
{
    return host && g_regex_match_simple("^(localhost|127\\.0\\.0\\.1|\\[::1\\])(:[0-9]{1,5})?$", host,
                                        G_REGEX_CASELESS | G_REGEX_RAW | G_REGEX_DOLLAR_ENDONLY, 0);
}

/* What follows the token in PATH, or NULL if it has none. The time taken does not tell how much of it was right. */
static const char *after_token(const struct http *http, const char *path)
{
    if (strnlen(path, TOKEN_LENGTH + 1) <= TOKEN_LENGTH)
        return NULL;
    volatile int differs = path[0] ^ '/';
    for (size_t i = 0; i < TOKEN_LENGTH; i++)
        differs |= path[1 + i] ^ http->token[i];
    const char *rest = path + 1 + TOKEN_LENGTH;
    return differs || (*rest && *rest != '/') ? NULL : rest;
}

static http_result take_parameter(void *query, enum MHD_ValueKind kind, const char *name, const char *text)
{
    (void)kind;
    query_set(query, name, text ?: "");
    return MHD_YES;
}

static struct reply answer(const struct site *site, struct MHD_Connection *connection, const char *question)
{
    if (MHD_get_connection_values(connection, MHD_GET_ARGUMENT_KIND, NULL, NULL) > MOST_PARAMETERS)
        return refusal(MHD_HTTP_BAD_REQUEST, "There are too many parameters.");
    struct query query = query_of(NULL, NULL);
    MHD_get_connection_values(connection, MHD_GET_ARGUMENT_KIND, take_parameter, &query);
    struct reply reply = {MHD_HTTP_OK, JSON_TYPE, site_answer(site, question, &query)};
    if (!reply.body && query.error)
        reply = refusal((unsigned)query.error->code, query.error->message);
    else if (!reply.body)
        reply = refusal(MHD_HTTP_INTERNAL_SERVER_ERROR, "The answer could not be written.");
    query_clear(&query);
    return reply;
}

static struct reply file_at(const struct site *site, const char *path)
{
    static const struct {
        const char *path, *type, *body;
    } files[] = {
        {"/", "text/html; charset=utf-8", page_html},
        {"/viewer.js", SCRIPT_TYPE, page_script},
        {"/viewer.css", "text/css; charset=utf-8", page_style},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(files); i++)
        if (strcmp(files[i].path, path) == 0)
            return (struct reply){MHD_HTTP_OK, files[i].type, g_strdup(files[i].body)};
    /* A plug-in is read each time, so that reloading the page shows its author's changes. */
    for (guint i = 0; i < site->plugins->len; i++) {
        g_autofree char *address = site_plugin_address(i);
        char *body = NULL;
        if (strcmp(address + 1, path) == 0 && g_file_get_contents(site->plugins->pdata[i], &body, NULL, NULL))
            return (struct reply){MHD_HTTP_OK, SCRIPT_TYPE, body};
    }
    return refusal(MHD_HTTP_NOT_FOUND, "There is nothing at this address.");
}

static const char *header(struct MHD_Connection *connection, const char *name)
{
    return MHD_lookup_connection_value(connection, MHD_HEADER_KIND, name);
}

/* From the headers alone, so that no body is ever read. A status of 0 admits the request. */
static struct reply screen(const struct http *http, struct MHD_Connection *connection, const char *path,
                           const char *method)
{
    if (!is_loopback(header(connection, MHD_HTTP_HEADER_HOST)))
        return refusal(MHD_HTTP_FORBIDDEN, "Only localhost is served. From another machine, use an ssh tunnel.");
    if (!after_token(http, path))
        return refusal(MHD_HTTP_FORBIDDEN, "The token is missing or wrong. Use the address that sonde view printed.");
    if (strcmp(method, MHD_HTTP_METHOD_GET) != 0 && strcmp(method, MHD_HTTP_METHOD_HEAD) != 0)
        return refusal(MHD_HTTP_METHOD_NOT_ALLOWED, "The viewer is read-only.");
    if (header(connection, MHD_HTTP_HEADER_TRANSFER_ENCODING) ||
        strcmp(header(connection, MHD_HTTP_HEADER_CONTENT_LENGTH) ?: "0", "0") != 0)
        return refusal(MHD_HTTP_BAD_REQUEST, "A request has no body here.");
    return (struct reply){0};
}

static struct reply route(const struct http *http, struct MHD_Connection *connection, const char *path)
{
    const char *rest = after_token(http, path);
    if (!rest || !*rest)
        return refusal(MHD_HTTP_FOUND, "The page's address ends with a slash.");
    if (g_str_has_prefix(rest, "/api/"))
        return answer(http->site, connection, rest + strlen("/api/"));
    return file_at(http->site, rest);
}

static http_result send_reply(const struct http *http, struct MHD_Connection *connection, struct reply reply)
{
    static const char *const headers[][2] = {
        {"Content-Security-Policy", "default-src 'none'; script-src 'self'; connect-src 'self'; base-uri 'none'; "
                                    "style-src 'self' 'unsafe-inline'; img-src data: blob:; frame-ancestors 'none'"},
        {"Referrer-Policy", "no-referrer"},
        {"X-Content-Type-Options", "nosniff"},
        {"Cache-Control", "no-store"},
    };
    struct MHD_Response *response =
        MHD_create_response_from_buffer(strlen(reply.body), reply.body, MHD_RESPMEM_MUST_FREE);
    if (!response) {
        g_free(reply.body);
        return MHD_NO;
    }
    MHD_add_response_header(response, MHD_HTTP_HEADER_CONTENT_TYPE, reply.type);
    for (size_t i = 0; i < G_N_ELEMENTS(headers); i++)
        MHD_add_response_header(response, headers[i][0], headers[i][1]);
    if (reply.status == MHD_HTTP_METHOD_NOT_ALLOWED)
        MHD_add_response_header(response, MHD_HTTP_HEADER_ALLOW, "GET, HEAD");
    if (reply.status == MHD_HTTP_FOUND) {
        g_autofree char *location = g_strconcat(http->token, "/", NULL);
        MHD_add_response_header(response, MHD_HTTP_HEADER_LOCATION, location);
    }
    http_result result = MHD_queue_response(connection, reply.status, response);
    MHD_destroy_response(response);
    return result;
}

/* It is called once the headers are in, and again when the request is whole. A reply to the first ends the connection.
 */
// NOLINTBEGIN(readability-non-const-parameter): the library fixes the signature
static http_result handle(void *http, struct MHD_Connection *connection, const char *path, const char *method,
                          const char *version, const char *upload, size_t *upload_size, void **admitted)
// NOLINTEND(readability-non-const-parameter)
{
    (void)version, (void)upload, (void)upload_size;
    if (*admitted)
        return send_reply(http, connection, route(http, connection, path));
    struct reply reply = screen(http, connection, path, method);
    if (reply.status)
        return send_reply(http, connection, reply);
    *admitted = http;
    return MHD_YES;
}

struct http *http_listen(uint16_t port, GError **error)
{
    struct http *http = g_new0(struct http, 1);
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_port = htons(port), .sin_addr = {htonl(INADDR_LOOPBACK)}};
    socklen_t size = sizeof address;
    unsigned char secret[TOKEN_BYTES];
    http->fd = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (http->fd < 0 || setsockopt(http->fd, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int)) != 0 ||
        bind(http->fd, &address, size) != 0 || listen(http->fd, SOMAXCONN) != 0 ||
        getsockname(http->fd, &address, &size) != 0 || getrandom(secret, sizeof secret, 0) != sizeof secret) {
        g_set_error(error, G_FILE_ERROR, G_FILE_ERROR_FAILED, "port %u: %s; choose another with --port", port,
                    g_strerror(errno));
        http_stop(http);
        return NULL;
    }
    http->port = ntohs(address.sin_port);
    for (size_t i = 0; i < TOKEN_BYTES; i++)
        g_snprintf(http->token + 2 * i, 3, "%02x", secret[i]);
    return http;
}

bool http_start(struct http *http, const struct site *site, GError **error)
{
    http->site = site;
    http->daemon = MHD_start_daemon(MHD_USE_AUTO_INTERNAL_THREAD | MHD_USE_THREAD_PER_CONNECTION, 0, NULL, NULL, handle,
                                    http, MHD_OPTION_LISTEN_SOCKET, http->fd, MHD_OPTION_CONNECTION_LIMIT,
                                    (unsigned)MOST_CONNECTIONS, MHD_OPTION_CONNECTION_TIMEOUT, (unsigned)IDLE_LIMIT_S,
                                    MHD_OPTION_CONNECTION_MEMORY_LIMIT, (size_t)REQUEST_BYTES, MHD_OPTION_END);
    http->fd = -1;
    if (!http->daemon)
        g_set_error(error, G_FILE_ERROR, G_FILE_ERROR_FAILED, "the server could not start: %s", g_strerror(errno));
    return http->daemon != NULL;
}

void http_stop(struct http *http)
{
    if (!http)
        return;
    if (http->daemon)
        MHD_stop_daemon(http->daemon);
    if (http->fd >= 0)
        close(http->fd);
    g_free(http);
}

uint16_t http_port(const struct http *http)
{
    return http->port;
}

const char *http_token(const struct http *http)
{
    return http->token;
}
