#include "runtime/jobs.h"

#include <errno.h>
#include <stdlib.h>

#include "runtime/control.h"
#include "runtime/inquiry.h"
#include "runtime/values.h"

enum {
    JOBS_IN_ONE_TURN = 1024
};

/* A counter that a consumer has added, until it is removed. */
typedef struct live_add {
    pl_hash_link link;
    uint64_t serial;
    pl_host *host;
    pl_inquiry *inquiry;
    pl_job *job; /* until it is answered */
    pl_list order;
} live_add;

static void wake_host(void *context)
{
    uv_async_send(&((pl_host *)context)->wake);
}

static int publish(pl_host *host, const pl_catalog *catalog, pl_error *err)
{
    if (host->server)
        return pl_server_publish(host->server, catalog) < 0 ? pl_fail(err, -ENOMEM, "out of memory")
                                                            : 0;
    pl_server_options options = {.kind = PL_PROVIDER_LUA,
                                 .source = host->name,
                                 .allow_group = host->options.allow_group,
                                 .wake = wake_host,
                                 .context = host};
    pl_server *server;
    int rc = pl_server_start(&options, catalog, &server, err);
    if (rc == 0)
        host->server = server;
    return rc;
}

int pl_jobs_publish(pl_host *host, const pl_generation *generation, pl_error *err)
{
    pl_catalog catalog = {.count = generation->view_count + (host->guest.set ? 2 : 1)};
    catalog.entries = calloc(catalog.count, sizeof *catalog.entries);
    if (!catalog.entries)
        return pl_fail(err, -ENOMEM, "out of memory");
    for (size_t i = 0; i < catalog.count; i++) {
        uint32_t key = i < generation->view_count    ? generation->views[i]->live->key
                       : i == generation->view_count ? PL_SCRIPT_SET_KEY
                                                     : PL_GUEST_SET_KEY;
        catalog.entries[i] =
            (pl_catalog_entry){.key = key, .set = pl_generation_set(generation, key)};
    }
    int rc = publish(host, &catalog, err);
    free(catalog.entries);
    return rc;
}

typedef struct view_rows {
    const pl_view *view;
    uint64_t now;
} view_rows;

static void write_view_rows(pl_block_writer *writer, const pl_filter *filter, void *context)
{
    const view_rows *rows = context;
    pl_values_write_rows(rows->view, rows->now, writer, filter);
}

static void answer_filter(pl_host *host, pl_job *job, uint32_t index, bool stale)
{
    const pl_generation *generation = host->current;
    uint32_t key = job->filters[index].key;
    view_rows rows = {.now = pl_timers_now(&host->timers)};
    pl_answer answer = {pl_generation_set(generation, key), rows.now, stale, pl_script_write_rows,
                        host};
    if (!answer.set)
        return;
    if (key == PL_GUEST_SET_KEY) {
        answer.write_rows = host->guest.write_rows;
    } else if (key != PL_SCRIPT_SET_KEY) {
        rows.view = generation->views[pl_generation_view_index(generation, key)];
        answer.write_rows = write_view_rows;
        answer.context = &rows;
    }
    pl_job_answer(job, index, &answer);
}

static void answer_filters(pl_inquiry *inquiry, void *context)
{
    pl_job *job = context;
    for (uint32_t i = 0; i < job->filter_count; i++) {
        pl_verdict verdict = pl_inquiry_verdict(inquiry, job->filters[i].key);
        if (verdict.refusal)
            pl_job_refuse(job, i, verdict.refusal);
        else
            answer_filter(pl_inquiry_host(inquiry), job, i, verdict.stale);
    }
    pl_inquiry_close(inquiry);
    pl_job_finish(job, (pl_result){PL_OUTCOME_OK, 0}, NULL);
}

static uint32_t hash_of(uint64_t serial)
{
    return pl_hash_bytes(&serial, sizeof serial, 0);
}

static void end_add(live_add *add)
{
    pl_hash_remove(&add->host->adds, &add->link);
    pl_list_remove(&add->order);
    pl_inquiry_close(add->inquiry);
    free(add);
}

static void answer_add(pl_inquiry *inquiry, void *context)
{
    live_add *add = context;
    pl_job *job = add->job;
    uint32_t refusal = pl_inquiry_verdict(inquiry, job->watch.key).refusal;
    if (refusal)
        end_add(add);
    pl_job_finish(job, (pl_result){refusal ? PL_OUTCOME_REFUSED : PL_OUTCOME_OK, refusal}, NULL);
}

static pl_question question_of(const pl_host *host, pl_job *job, pl_event event)
{
    uint64_t fake_now = host->timers.fake_now;
    return (pl_question){.event = event,
                         .pid = job->pid,
                         .uid = job->uid,
                         .filters = job->filters,
                         .filter_count = job->filter_count,
                         .skip_hooks = job->skip_hooks,
                         .deadline = fake_now ? fake_now + PL_CALLBACK_LIMIT : job->deadline,
                         .ready = answer_filters,
                         .context = job};
}

static bool begin_add(pl_host *host, pl_job *job)
{
    live_add *add = malloc(sizeof *add);
    if (!add)
        return false;
    pl_question question = question_of(host, job, PL_EVENT_ADD_COUNTER);
    question.watch = job->watch;
    question.ready = answer_add;
    question.context = add;
    *add = (live_add){.serial = job->watch_serial,
                      .host = host,
                      .inquiry = pl_inquiry_open(host, &question),
                      .job = job};
    if (!add->inquiry) {
        free(add);
        return false;
    }
    pl_hash_insert(&host->adds, &add->link, hash_of(add->serial));
    pl_list_append(&host->add_order, &add->order);
    return true;
}

static void remove_add(pl_host *host, pl_job *job)
{
    pl_hash_link *link = pl_hash_first(&host->adds, hash_of(job->watch_serial));
    while (link && PL_CONTAINER(link, live_add, link)->serial != job->watch_serial)
        link = pl_hash_next(link);
    if (link)
        end_add(PL_CONTAINER(link, live_add, link));
    pl_job_finish(job, (pl_result){PL_OUTCOME_OK, 0}, NULL);
}

static bool begin(pl_host *host, pl_job *job)
{
    switch (job->kind) {
    case PL_JOB_ADD:
        return begin_add(host, job);
    case PL_JOB_REMOVE:
        remove_add(host, job);
        return true;
    case PL_JOB_CONTROL:
        pl_control_begin(host, job);
        return true;
    default: {
        pl_question question = question_of(host, job,
                                           job->kind == PL_JOB_COLLECT ? PL_EVENT_COLLECT_START
                                                                       : PL_EVENT_ENUM_INSTANCES);
        return pl_inquiry_open(host, &question) != NULL;
    }
    }
}

static void take_jobs(pl_host *host)
{
    for (int taken = 0; host->server; taken++) {
        if (taken == JOBS_IN_ONE_TURN) {
            wake_host(host);
            return;
        }
        pl_job *job = pl_server_take_job(host->server);
        if (!job)
            return;
        if (!begin(host, job))
            pl_job_finish(job, (pl_result){PL_OUTCOME_FAILED, 0}, "out of memory");
    }
}

void pl_jobs_serve(pl_host *host)
{
    take_jobs(host);
    pl_brackets_step(host);
    take_jobs(host); /* those who came while the hooks ran share their work */
    pl_inquiries_advance(host);
}

void pl_jobs_finish(pl_host *host)
{
    pl_inquiries_hurry(host);
    pl_list_each (node, &host->add_order)
        end_add(PL_CONTAINER(node, live_add, order));
    pl_hash_free(&host->adds);
}
