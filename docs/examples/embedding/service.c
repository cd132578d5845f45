/* A service with the Lua host inside. It posts each line of standard input to the scripts as a
 * "request" event, reloads them at the line "reload", and stops at the end of the input.
 *
 *   cc service.c -o service $(pkg-config --cflags --libs perflua-host)
 *   ./service service.man service.lua
 */
#include <lauxlib.h>
#include <perflua/host.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>

typedef struct service {
    atomic_long bytes_read; /* atomic, because the host's thread reads it */
} service;

/* service.bytes_read() in Lua. */
static int bytes_read(lua_State *L)
{
    const service *self = lua_touserdata(L, lua_upvalueindex(1));
    lua_pushinteger(L, self->bytes_read);
    return 1;
}

static void serve(service *self, perflua_host *host)
{
    char line[1024];
    while (fgets(line, sizeof line, stdin)) {
        self->bytes_read += (long)strlen(line);
        line[strcspn(line, "\n")] = '\0';
        if (strcmp(line, "reload") == 0) {
            perflua_host_reload(host, NULL); /* the host logs the outcome */
            continue;
        }
        int rc = perflua_host_post(host, "request", line, strlen(line), PERFLUA_WAIT_FOREVER);
        if (rc < 0)
            fprintf(stderr, "service: a request was not counted: %s\n", strerror(-rc));
    }
}

int main(int argc, char **argv)
{
    (void)argc;
    static const luaL_Reg functions[] = {{"bytes_read", bytes_read}, {NULL, NULL}};
    static service self;

    perflua_host_options options = PERFLUA_HOST_DEFAULTS;
    options.files = (const char *const *)argv + 1;
    options.functions = functions;
    options.context = &self;

    perflua_host *host;
    perflua_error error;
    if (perflua_host_start(&options, &host, &error) < 0) {
        fprintf(stderr, "service: %s\n", error.message);
        return 1;
    }
    fputs("service: ready for lines such as \"/search 0.25\"\n", stderr);
    serve(&self, host);
    return perflua_host_stop(host) < 0;
}
