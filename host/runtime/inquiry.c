#include "runtime/inquiry.h"

#include <stdlib.h>
#include <string.h>

#include "runtime/generation.h"

struct pl_inquiry {
    pl_list link;
    pl_host *host;
    pl_question question;
    pl_buffer held; /* an array of pl_bracket pointers */
    pl_timer deadline;
    bool overdue;
    char instance[];
};

static pl_bracket **held_brackets(const pl_inquiry *inquiry, size_t *count)
{
    *count = inquiry->held.length / sizeof(pl_bracket *);
    return (pl_bracket **)(void *)inquiry->held.data;
}

static bool is_add(const pl_inquiry *inquiry)
{
    return inquiry->question.event == PL_EVENT_ADD_COUNTER;
}

static uint32_t key_count(const pl_inquiry *inquiry)
{
    return is_add(inquiry) ? 1 : inquiry->question.filter_count;
}

static uint32_t key_at(const pl_inquiry *inquiry, uint32_t index)
{
    return is_add(inquiry) ? inquiry->question.watch.key : inquiry->question.filters[index].key;
}

static bool has_say_in(const pl_scope *scope, uint32_t key)
{
    if (scope->view)
        return scope->view->live->key == key;
    const pl_version *version = scope->version;
    size_t index = pl_generation_view_index(version->generation, key);
    return index < version->generation->view_count &&
           (version->opened_views[index] || !version->opened_any_view);
}

static bool has_say(const pl_scope *scope, const pl_inquiry *inquiry)
{
    for (uint32_t i = 0; i < key_count(inquiry); i++) {
        if (has_say_in(scope, key_at(inquiry, i)))
            return true;
    }
    return false;
}

/* False for an add of something that the manifests no longer have. */
static bool describe_asker(const pl_inquiry *inquiry, pl_asker *asker)
{
    const pl_question *question = &inquiry->question;
    *asker = (pl_asker){.pid = question->pid, .uid = question->uid};
    if (!is_add(inquiry))
        return true;
    asker->set = pl_generation_set(inquiry->host->current, question->watch.key);
    asker->counter = asker->set ? pl_counter_by_id(asker->set, question->watch.counter_id) : NULL;
    asker->instance = question->watch.instance;
    return asker->counter || (asker->set && question->watch.counter_id == PL_NO_ID);
}

static void hold_brackets(pl_inquiry *inquiry)
{
    pl_asker asker;
    if (inquiry->question.skip_hooks || !describe_asker(inquiry, &asker))
        return;
    pl_list_each (version, &inquiry->host->current->versions) {
        pl_list_each (node, &PL_CONTAINER(version, pl_version, link)->scopes) {
            pl_scope *scope = PL_CONTAINER(node, pl_scope, link);
            if ((scope->view && !has_say(scope, inquiry)) ||
                !pl_buffer_reserve(&inquiry->held, sizeof(pl_bracket *)))
                continue;
            pl_bracket *bracket = pl_bracket_hold(scope, inquiry->question.event, &asker);
            if (bracket)
                pl_buffer_append(&inquiry->held, &bracket, sizeof(pl_bracket *));
        }
    }
}

static void on_deadline(pl_timer *timer)
{
    pl_inquiry *inquiry = PL_CONTAINER(timer, pl_inquiry, deadline);
    inquiry->overdue = true;
    pl_brackets_request_step(inquiry->host);
}

pl_inquiry *pl_inquiry_open(pl_host *host, const pl_question *question)
{
    const char *instance = question->watch.instance;
    size_t size = instance ? strlen(instance) + 1 : 0;
    pl_inquiry *inquiry = malloc(sizeof *inquiry + size);
    if (!inquiry)
        return NULL;
    *inquiry = (pl_inquiry){.host = host, .question = *question, .deadline.fire = on_deadline};
    if (instance)
        inquiry->question.watch.instance = memcpy(inquiry->instance, instance, size);
    pl_list_append(&host->inquiries, &inquiry->link);
    pl_timer_start(&host->timers, &inquiry->deadline, question->deadline);
    hold_brackets(inquiry);
    pl_brackets_request_step(host);
    return inquiry;
}

void pl_inquiry_close(pl_inquiry *inquiry)
{
    size_t count;
    pl_bracket **held = held_brackets(inquiry, &count);
    for (size_t i = 0; i < count; i++)
        pl_bracket_release(held[i]);
    pl_timer_stop(&inquiry->host->timers, &inquiry->deadline);
    pl_list_remove(&inquiry->link);
    pl_buffer_free(&inquiry->held);
    free(inquiry);
}

pl_host *pl_inquiry_host(const pl_inquiry *inquiry)
{
    return inquiry->host;
}

pl_verdict pl_inquiry_verdict(const pl_inquiry *inquiry, uint32_t key)
{
    pl_verdict verdict = {.stale = inquiry->held.failed};
    size_t count;
    pl_bracket **held = held_brackets(inquiry, &count);
    for (size_t i = 0; i < count; i++) {
        if (!has_say_in(held[i]->scope, key))
            continue;
        bool ready = pl_bracket_is_ready(held[i]);
        verdict.stale |= !ready || held[i]->failed;
        if (ready && !verdict.refusal)
            verdict.refusal = held[i]->refusal;
    }
    return verdict;
}

static bool is_ready(const pl_inquiry *inquiry)
{
    size_t count;
    pl_bracket **held = held_brackets(inquiry, &count);
    for (size_t i = 0; i < count && !inquiry->overdue; i++) {
        if (!pl_bracket_is_ready(held[i]) && has_say(held[i]->scope, inquiry))
            return false;
    }
    return true;
}

static void read_bound_tables(const pl_inquiry *inquiry)
{
    const pl_generation *generation = inquiry->host->current;
    for (uint32_t i = 0; i < key_count(inquiry); i++) {
        size_t index = pl_generation_view_index(generation, key_at(inquiry, i));
        if (index == generation->view_count)
            continue;
        pl_list_each (node, &generation->versions) {
            pl_version *version = PL_CONTAINER(node, pl_version, link);
            pl_error err;
            if (version->opened_views[index] &&
                pl_version_read_bound_tables(version, generation->views[index], &err) < 0)
                pl_script_log(version->script, PL_LOG_ERROR, "%s", err.message);
        }
    }
}

static void answer(pl_inquiry *inquiry)
{
    pl_host *host = inquiry->host;
    pl_timer_stop(&host->timers, &inquiry->deadline);
    pl_list_remove(&inquiry->link);
    pl_list_append(&host->live_inquiries, &inquiry->link);
    if (inquiry->question.event == PL_EVENT_COLLECT_START)
        read_bound_tables(inquiry);
    inquiry->question.ready(inquiry, inquiry->question.context);
}

void pl_inquiries_advance(pl_host *host)
{
    pl_brackets_step(host);
    pl_list_each (node, &host->inquiries) {
        pl_inquiry *inquiry = PL_CONTAINER(node, pl_inquiry, link);
        if (is_ready(inquiry))
            answer(inquiry);
    }
    host->pass++;
    pl_brackets_step(host);
    if (pl_list_empty(&host->inquiries))
        pl_timer_stop(&host->timers, &host->advance);
}

static void restart_each(pl_list *inquiries)
{
    pl_list_each (node, inquiries) {
        pl_inquiry *inquiry = PL_CONTAINER(node, pl_inquiry, link);
        inquiry->held.length = 0; /* still held, so the old version does not see a remove */
        hold_brackets(inquiry);
    }
}

void pl_inquiries_restart(pl_host *host)
{
    restart_each(&host->live_inquiries);
    restart_each(&host->inquiries);
    pl_brackets_request_step(host);
}

void pl_inquiries_hurry(pl_host *host)
{
    pl_list_each (node, &host->inquiries)
        answer(PL_CONTAINER(node, pl_inquiry, link));
}
