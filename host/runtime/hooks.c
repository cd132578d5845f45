#include "runtime/hooks.h"

#include <lauxlib.h>
#include <stdlib.h>
#include <string.h>

#include "runtime/task.h"
#include "runtime/trouble.h"

#define CONTROL_CALLBACK "ControlCallback"

static const char CONTROL_CALLBACK_NAME = 0; /* a registry key: looking it up then cannot raise */

/* Hooks and scopes are userdata that live as long as their state, within its memory limit. */
typedef struct hook {
    pl_list link;
    pl_event event;
    pl_handler handler;
} hook;

typedef struct hook_call {
    pl_bracket *bracket;
    const hook *hook; /* NULL for ControlCallback */
    pl_event event;
    uint32_t refusal;
} hook_call;

static void *new_permanent(lua_State *L, size_t size)
{
    void *block = lua_newuserdatauv(L, size, 0);
    luaL_ref(L, LUA_REGISTRYINDEX);
    return memset(block, 0, size);
}

static void init_bracket(pl_bracket *bracket, pl_scope *scope, pl_event opening)
{
    *bracket = (pl_bracket){.scope = scope, .opening = opening};
    pl_list_init(&bracket->moved);
    pl_list_init(&bracket->link);
}

static pl_scope *new_scope(lua_State *L, const pl_view *view)
{
    pl_scope *scope = new_permanent(L, sizeof *scope);
    scope->version = pl_version_of(L);
    scope->view = view;
    pl_list_init(&scope->hooks);
    pl_list_init(&scope->adds);
    init_bracket(&scope->enumerate, scope, PL_EVENT_ENUM_INSTANCES);
    init_bracket(&scope->collect, scope, PL_EVENT_COLLECT_START);
    pl_list_append(&scope->version->scopes, &scope->link);
    return scope;
}

void pl_hooks_prepare(lua_State *L)
{
    lua_pushliteral(L, CONTROL_CALLBACK);
    lua_rawsetp(L, LUA_REGISTRYINDEX, &CONTROL_CALLBACK_NAME);
    new_scope(L, NULL)->is_control_callback = true;
}

static pl_scope *scope_for(lua_State *L, const pl_view *view)
{
    pl_list_each (node, &pl_version_of(L)->scopes) {
        pl_scope *scope = PL_CONTAINER(node, pl_scope, link);
        if (scope->view == view && !scope->is_control_callback)
            return scope;
    }
    return new_scope(L, view);
}

void pl_hooks_add(lua_State *L, const pl_view *view, pl_event event, int index)
{
    if (pl_version_of(L)->phase >= PL_PHASE_ENDING)
        luaL_error(L, "this version of the script is ending, and can add no hook");
    pl_scope *scope = scope_for(L, view);
    hook *added = new_permanent(L, sizeof *added);
    added->event = event;
    pl_handler_init(L, index, &added->handler);
    pl_list_append(&scope->hooks, &added->link);
}

/* Pushes one value, without allocating. */
static bool push_control_callback(lua_State *L)
{
    lua_pushglobaltable(L);
    lua_rawgetp(L, LUA_REGISTRYINDEX, &CONTROL_CALLBACK_NAME);
    int type = lua_rawget(L, -2);
    lua_remove(L, -2);
    return type == LUA_TFUNCTION;
}

static bool find_control_callback(const pl_scope *scope, pl_place *place)
{
    lua_State *L = scope->version->L;
    if (!push_control_callback(L)) {
        lua_pop(L, 1);
        return false;
    }
    lua_Debug definition;
    lua_getinfo(L, ">S", &definition);
    pl_place_set(place, definition.short_src, definition.linedefined);
    return true;
}

static void set_text_field(lua_State *L, const char *name, const char *text)
{
    lua_pushstring(L, text);
    lua_setfield(L, -2, name);
}

static void push_request(lua_State *L, const pl_asker *asker)
{
    lua_createtable(L, 0, 6);
    set_text_field(L, "machine", pl_version_of(L)->host->machine);
    lua_pushinteger(L, asker->pid);
    lua_setfield(L, -2, "pid");
    lua_pushinteger(L, asker->uid);
    lua_setfield(L, -2, "uid");
    set_text_field(L, "counterset", asker->set ? asker->set->name.text : NULL);
    set_text_field(L, "counter", asker->counter ? asker->counter->name.text : NULL);
    set_text_field(L, "instance", asker->instance);
}

static int push_call(lua_State *L, void *context)
{
    const hook_call *call = context;
    if (call->hook) {
        pl_handler_push(L, &call->hook->handler);
    } else {
        push_control_callback(L);
        lua_pushinteger(L, call->event);
    }
    push_request(L, &call->bracket->asker);
    return lua_gettop(L) - 1;
}

static void take_refusal(lua_State *L, void *context)
{
    hook_call *call = context;
    lua_Integer code = lua_type(L, 1) == LUA_TNUMBER ? lua_tointeger(L, 1) : 0;
    call->refusal = code && !(uint32_t)code ? UINT32_MAX : (uint32_t)code;
}

void pl_brackets_request_step(pl_host *host)
{
    if (!pl_timer_is_running(&host->advance))
        pl_timer_start(&host->timers, &host->advance, pl_timers_now(&host->timers));
}

static void note_moved(pl_bracket *bracket)
{
    pl_host *host = bracket->scope->version->host;
    if (pl_list_empty(&bracket->moved))
        pl_list_append(&host->moved_brackets, &bracket->moved);
    pl_brackets_request_step(host);
}

static void count_down(pl_bracket *bracket)
{
    if (--bracket->pending)
        return;
    bracket->state = bracket->state == PL_BRACKET_OPENING ? PL_BRACKET_OPEN : PL_BRACKET_SHUT;
    bracket->opened_pass = bracket->scope->version->host->pass;
    note_moved(bracket);
}

static void note_outcome(pl_bracket *bracket, bool failed, uint32_t refusal)
{
    if (bracket->state == PL_BRACKET_SHUTTING) {
        bracket->closing_failed |= failed;
        return;
    }
    bracket->failed |= failed;
    bracket->accepted |= !refusal;
    if (!bracket->refusal)
        bracket->refusal = refusal;
}

static void call_done(void *context, pl_task_end end, const char *message)
{
    (void)message;
    hook_call *call = context;
    note_outcome(call->bracket, end != PL_TASK_RETURNED, call->refusal);
    count_down(call->bracket);
    free(call);
}

static void start_call(pl_bracket *bracket, const hook *called, pl_event event, const char *place)
{
    pl_version *version = bracket->scope->version;
    hook_call *call = pl_trouble_resting_until(version, place) ? NULL : malloc(sizeof *call);
    if (!call) {
        *(event == bracket->opening ? &bracket->failed : &bracket->closing_failed) = true;
        return;
    }
    *call = (hook_call){.bracket = bracket, .hook = called, .event = event};
    bracket->pending++;
    pl_task_run(version, &(pl_task_plan){.place = place,
                                         .is_handler = true,
                                         .push = push_call,
                                         .take = take_refusal,
                                         .done = call_done,
                                         .context = call});
}

static bool has_hook(const pl_scope *scope, pl_event event)
{
    pl_list_each (node, &scope->hooks) {
        if (PL_CONTAINER(node, hook, link)->event == event)
            return true;
    }
    pl_place place;
    return scope->is_control_callback && find_control_callback(scope, &place);
}

/* In the order of adding. Hooks that are added meanwhile wait for the next time. */
static void start_calls(pl_bracket *bracket, pl_event event)
{
    const pl_scope *scope = bracket->scope;
    pl_place place;
    bracket->pending = 1;
    if (scope->is_control_callback && find_control_callback(scope, &place))
        start_call(bracket, NULL, event, place.text);
    for (const pl_list *node = &scope->hooks, *last = node->previous; node != last;) {
        node = node->next;
        const hook *each = PL_CONTAINER(node, hook, link);
        if (each->event == event)
            start_call(bracket, each, event, each->handler.place.text);
    }
    count_down(bracket);
}

static bool has_closing(pl_event opening)
{
    return opening != PL_EVENT_ENUM_INSTANCES;
}

static void open_bracket(pl_bracket *bracket)
{
    bracket->state = PL_BRACKET_OPENING;
    bracket->asker = bracket->next_asker;
    bracket->reopen = false;
    bracket->refusal = 0;
    bracket->accepted = !has_hook(bracket->scope, bracket->opening);
    bracket->failed = bracket->closing_failed;
    bracket->closing_failed = false;
    start_calls(bracket, bracket->opening);
}

static void shut_bracket(pl_bracket *bracket)
{
    bracket->state = PL_BRACKET_SHUTTING;
    if (bracket->accepted && has_closing(bracket->opening)) {
        start_calls(bracket, bracket->opening + 1);
    } else {
        bracket->pending = 1;
        count_down(bracket);
    }
}

static void free_add(pl_bracket *bracket)
{
    pl_list_remove(&bracket->link);
    pl_list_remove(&bracket->moved);
    free(bracket);
}

void pl_brackets_step(pl_host *host)
{
    for (pl_list *node; (node = pl_list_pop(&host->moved_brackets));) {
        pl_bracket *bracket = PL_CONTAINER(node, pl_bracket, moved);
        if (bracket->state == PL_BRACKET_OPEN && (!bracket->holders || bracket->reopen))
            shut_bracket(bracket);
        else if (bracket->state == PL_BRACKET_SHUT && bracket->holders)
            open_bracket(bracket);
        else if (bracket->state == PL_BRACKET_SHUT && bracket->opening == PL_EVENT_ADD_COUNTER)
            free_add(bracket);
    }
}

/* Each add has a bracket of its own, which may outlive the consumer's text. */
static pl_bracket *new_add(pl_scope *scope, const pl_asker *asker)
{
    size_t size = asker->instance ? strlen(asker->instance) + 1 : 0;
    pl_bracket *bracket = malloc(sizeof *bracket + size);
    if (!bracket)
        return NULL;
    init_bracket(bracket, scope, PL_EVENT_ADD_COUNTER);
    bracket->next_asker = *asker;
    if (asker->instance)
        bracket->next_asker.instance = memcpy(bracket + 1, asker->instance, size);
    pl_list_append(&scope->adds, &bracket->link);
    return bracket;
}

pl_bracket *pl_bracket_hold(pl_scope *scope, pl_event opening, const pl_asker *asker)
{
    if (!has_hook(scope, opening) && !(has_closing(opening) && has_hook(scope, opening + 1)))
        return NULL;
    pl_bracket *bracket = opening == PL_EVENT_ADD_COUNTER     ? new_add(scope, asker)
                          : opening == PL_EVENT_COLLECT_START ? &scope->collect
                                                              : &scope->enumerate;
    if (!bracket)
        return NULL;
    /* One that is being kept open for someone's slower hooks has old news by now. */
    bool outdated = bracket->state == PL_BRACKET_OPEN && !bracket->reopen &&
                    bracket->opened_pass != scope->version->host->pass;
    if (opening != PL_EVENT_ADD_COUNTER && (outdated || !bracket->holders))
        bracket->next_asker = *asker;
    bracket->reopen |= outdated;
    bracket->holders++;
    note_moved(bracket);
    return bracket;
}

void pl_bracket_release(pl_bracket *bracket)
{
    bracket->holders--;
    note_moved(bracket);
}

static int push_unload(lua_State *L, void *context)
{
    pl_handler_push(L, &((const hook *)context)->handler);
    return 0;
}

static void run_unload_hooks(const pl_scope *scope)
{
    pl_list_each (node, &scope->hooks) {
        hook *each = PL_CONTAINER(node, hook, link);
        if (each->event == PL_EVENT_UNLOAD)
            pl_task_run(scope->version, &(pl_task_plan){.place = each->handler.place.text,
                                                        .is_handler = true,
                                                        .push = push_unload,
                                                        .context = each});
    }
}

void pl_hooks_retire(pl_version *version)
{
    version->phase = PL_PHASE_ENDING;
    pl_tasks_cancel(version);
    pl_list_each (node, &version->scopes) {
        pl_scope *scope = PL_CONTAINER(node, pl_scope, link);
        if (scope->collect.state == PL_BRACKET_OPEN)
            shut_bracket(&scope->collect);
        pl_list_each (add, &scope->adds) {
            pl_bracket *bracket = PL_CONTAINER(add, pl_bracket, link);
            if (bracket->state == PL_BRACKET_OPEN && !bracket->holders)
                shut_bracket(bracket);
        }
    }
    pl_list_each (node, &version->scopes)
        run_unload_hooks(PL_CONTAINER(node, pl_scope, link));
}

void pl_hooks_forget(pl_version *version)
{
    for (pl_list *node; (node = pl_list_pop(&version->scopes));) {
        pl_scope *scope = PL_CONTAINER(node, pl_scope, link);
        pl_list_remove(&scope->collect.moved);
        pl_list_remove(&scope->enumerate.moved);
        for (pl_list *add; (add = pl_list_pop(&scope->adds));)
            free_add(PL_CONTAINER(add, pl_bracket, link));
    }
}
