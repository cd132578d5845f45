/* A profiler that prints each event, and a Lua module, `probe`, through which a script changes its
 * mask. $PROBE_MASK is the first mask and $PROBE_RESULT what Initialize returns, both in hex. */
#include <lauxlib.h>
#include <perflua/profiler.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>

#ifndef PROBE_VERSION
#define PROBE_VERSION PERFLUA_PROFILER_VERSION
#endif

static const PERFLUA_PROFILER_INFO *host;

static DWORD hex_setting(const char *name)
{
    const char *text = getenv(name);
    return text ? (DWORD)strtoul(text, NULL, 16) : 0;
}

static HRESULT initialize(const PERFLUA_PROFILER_INFO *info)
{
    host = info;
    setvbuf(stdout, NULL, _IOLBF, 0);
    printf("initialize %s %s\n", info->Program, info->Files[info->FileCount - 1]);
    HRESULT result = info->SetEventMask(hex_setting("PROBE_MASK"));
    return FAILED(result) ? result : (HRESULT)hex_setting("PROBE_RESULT");
}

static void shut_down(void)
{
    puts("shutdown");
}

static void load_started(const char *script, const char *path)
{
    printf("loading %s %s\n", script, path);
}

static void load_finished(const char *script, const char *error)
{
    printf("loaded %s %s\n", script, error ? "badly" : "well");
}

static void unloaded(const char *script)
{
    printf("unloaded %s\n", script);
}

static void enter(const char *script, const PERFLUA_FUNCTION *function, PERFLUA_ENTER_REASON reason)
{
    (void)script;
    printf("enter %s %s\n", reason == PERFLUA_ENTER_CALLED ? "called" : "resumed", function->Name);
}

static void leave(const char *script, const PERFLUA_FUNCTION *function, PERFLUA_LEAVE_REASON reason)
{
    (void)script;
    static const char *const reasons[] = {"returned", "tail", "unwound", "suspended"};
    printf("leave %s %s\n", reasons[reason], function->Name);
}

static void error_raised(const char *script, const char *message)
{
    printf("error %s %.*s\n", script, (int)strcspn(message, "\n"), message);
}

static void collected(const char *script, SIZE_T bytes)
{
    printf("collected %s %zu\n", script, bytes);
}

static void allocated(const char *script, PERFLUA_OBJECT_KIND kind, SIZE_T bytes)
{
    static const char *const kinds[] = {"other",    "string",   "table",
                                        "function", "userdata", "thread"};
    printf("allocated %s %s %zu\n", script, kinds[kind], bytes);
}

static void sampled(const char *script, const PERFLUA_FUNCTION *const *frames, ULONG depth,
                    ULONG weight)
{
    printf("sample %s %s %u\n", script, frames[depth - 1]->Name, weight);
}

const PERFLUA_PROFILER PerfluaProfiler = {
    .Version = PROBE_VERSION,
    .Clsid = "{0A1B2C3D-0000-4000-8000-00000000ABCD}",
    .ProgId = "Test.Probe",
    .Initialize = initialize,
    .Shutdown = shut_down,
    .ScriptLoadStarted = load_started,
    .ScriptLoadFinished = load_finished,
    .ScriptUnloaded = unloaded,
    .FunctionEnter = enter,
    .FunctionLeave = leave,
    .ErrorRaised = error_raised,
    .GarbageCollectionFinished = collected,
    .ObjectAllocated = allocated,
    .StackSample = sampled,
};

static int set_mask(lua_State *L)
{
    HRESULT result = host->SetEventMask((DWORD)luaL_checkinteger(L, 1));
    printf("mask %x %x\n", (unsigned)result, host->GetEventMask());
    return 0;
}

/* A call that no SA_RESTART resumes. Returns whether it was left in peace. */
static int wait_in_poll(lua_State *L)
{
    lua_pushboolean(L, poll(NULL, 0, (int)luaL_checkinteger(L, 1)) == 0);
    return 1;
}

int luaopen_probe(lua_State *L);

int luaopen_probe(lua_State *L)
{
    static const luaL_Reg functions[] = {{"set_mask", set_mask}, {"poll", wait_in_poll}, {0}};
    luaL_newlib(L, functions);
    return 1;
}
