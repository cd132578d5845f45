#include "runtime/failure.h"

#include <lauxlib.h>
#include <stdlib.h>
#include <string.h>

#include "base/utf.h"
#include "runtime/generation.h"

/* The length of the mention of `path` that `message` starts with, or 0. */
static size_t mention_of(const char *path, const char *message)
{
    size_t length = strlen(path);
    if (strncmp(message, path, length) == 0 && message[length] == ':')
        return length;
    const size_t shown = LUA_IDSIZE - 1;
    const size_t dots = strlen("...");
    bool shortened = length > shown && strncmp(message, "...", dots) == 0 &&
                     strncmp(message + dots, path + length - (shown - dots), shown - dots) == 0;
    return shortened && message[shown] == ':' ? shown : 0;
}

const char *pl_failure_split(const pl_inputs *inputs, const char *message, const char **file,
                             int *line)
{
    for (const pl_input *input = inputs->first; input; input = input->next) {
        size_t length = mention_of(input->path, message);
        if (!length)
            continue;
        const char *rest = message + length + 1;
        char *end;
        long number = *rest == ' ' ? 0 : strtol(rest, &end, 10);
        *file = input->path;
        *line = number > 0 && *end == ':' ? (int)number : 0;
        rest = *line ? end + 1 : rest;
        return rest + (*rest == ' ');
    }
    return message;
}

typedef struct inquest {
    lua_State *thread;
    const char *place;
    pl_error *out;
} inquest;

static const char *push_cause(lua_State *L, lua_State *thread)
{
    size_t limit = pl_version_of(L)->host->options.memory_limit;
    if (lua_status(thread) == LUA_YIELD)
        return lua_pushliteral(L, "attempt to yield from a handler: use perf.sleep to wait");
    if (lua_status(thread) == LUA_ERRMEM && limit)
        return lua_pushfstring(L, "not enough memory: the memory limit is %I %s",
                               (lua_Integer)(limit >> (limit % (1 << 20) ? 10 : 20)),
                               limit % (1 << 20) ? "KiB" : "MiB");
    if (!lua_checkstack(thread, 1))
        return lua_pushliteral(L, "stack overflow");
    lua_pushvalue(thread, -1);
    lua_xmove(thread, L, 1);
    if (lua_isstring(L, -1))
        return lua_tostring(L, -1);
    int error = lua_gettop(L);
    if (luaL_getmetafield(L, error, "__tostring") != LUA_TNIL) {
        lua_pushvalue(L, error);
        if (lua_pcall(L, 1, 1, 0) == LUA_OK && lua_isstring(L, -1))
            return lua_tostring(L, -1);
    }
    return lua_pushfstring(L, "a %s value was raised as an error", luaL_typename(L, error));
}

static const char *push_place(lua_State *L, lua_State *thread, const char *otherwise)
{
    lua_Debug frame;
    for (int level = 0; lua_getstack(thread, level, &frame); level++) {
        if (lua_getinfo(thread, "Sl", &frame) && frame.currentline > 0)
            return lua_pushfstring(L, "%s:%d", frame.short_src, frame.currentline);
    }
    return otherwise;
}

static bool has_place(const pl_version *version, const char *message)
{
    const char *file = NULL;
    int line;
    pl_failure_split(&version->generation->inputs, message, &file, &line);
    return file || strncmp(message, PL_EVAL_CHUNK ":", strlen(PL_EVAL_CHUNK ":")) == 0;
}

/* Leaves room for the traceback. */
static const char *push_shortened(lua_State *L, const char *cause)
{
    const size_t longest = sizeof(pl_error) * 3 / 4;
    if (strlen(cause) <= longest)
        return cause;
    return lua_pushfstring(L, "%s...", lua_pushlstring(L, cause, pl_utf8_boundary(cause, longest)));
}

static void describe(lua_State *L, void *context)
{
    const inquest *failure = context;
    const pl_version *version = pl_version_of(L);
    const pl_guard *guard = &version->host->guard;
    const char *cause =
        pl_guard_expired(guard) ? "" : push_shortened(L, push_cause(L, failure->thread));
    const char *place = push_place(L, failure->thread, failure->place);
    if (pl_guard_expired(guard)) /* perhaps only now, in a __tostring */
        pl_guard_explain(guard, failure->out);
    else if (has_place(version, cause) || strncmp(cause, place, strlen(place)) == 0)
        pl_error_set(failure->out, "%s", cause);
    else
        pl_error_set(failure->out, "%s: %s", place, cause);
    if (!push_place(L, failure->thread, NULL))
        return;
    luaL_traceback(L, failure->thread, NULL, 0);
    size_t length;
    const char *traceback = lua_tolstring(L, -1, &length);
    const char *hosts_frame = "\n\t[C]: in ?";
    if (length > strlen(hosts_frame) &&
        !strcmp(traceback + length - strlen(hosts_frame), hosts_frame))
        length -= strlen(hosts_frame);
    pl_error_set(failure->out, "%s\n%.*s", failure->out->message, (int)length, traceback);
}

void pl_failure_describe(pl_version *version, lua_State *thread, const char *place, pl_error *out)
{
    pl_error_set(out, "%s: not enough memory", place);
    pl_version_call(version, describe, &(inquest){thread, place, out}, NULL);
    pl_observe(version, PL_SCRIPT_FAILED, out->message);
}
