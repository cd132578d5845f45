#include "requests.h"

#include <string.h>

#include "base/utf.h"
#include "fuzz.h"
#include "wire/block.h"

void requests_seed(void)
{
    const pl_watch watches[] = {
        {1, 1, PL_NO_ID, "s*"}, {1, PL_NO_ID, 3, NULL}, {2, 63, PL_NO_ID, NULL}};
    const pl_filter filters[] = {
        {1, false, (const uint32_t[]){1, 4, 63}, 3, (const char *[]){"sda", "SDA", "none"}, 3},
        {2, true, NULL, 0, NULL, 0},
        {1, true, NULL, 0, (const char *[]){"*a#?", "\"?\""}, 2},
    };
    pl_buffer seed = {0};
    pl_request_encode(&(pl_request){PL_VERB_COLLECT, false, watches, 3, filters, 2, NULL}, &seed);
    fuzz_seed(&seed);
    pl_request_encode(&(pl_request){PL_VERB_ENUMERATE, true, NULL, 0, filters + 1, 2, NULL}, &seed);
    fuzz_seed(&seed);
    pl_request_encode(&(pl_request){PL_VERB_WATCH, false, watches, 2, NULL, 0, "text"}, &seed);
    pl_request_encode(&(pl_request){PL_VERB_COLLECT, false, watches + 1, 2, filters + 2, 1, NULL},
                      &seed);
    fuzz_seed(&seed);
}

static bool next_frame(const pl_buffer *frames, size_t *at, pl_frame_type type, pl_frame *out)
{
    while (*at < frames->length &&
           pl_frame_parse(frames->data + *at, frames->length - *at, PL_MAX_FRAME_SIZE, out) == 0) {
        *at += out->size;
        if (out->type == type)
            return true;
    }
    return false;
}

bool requests_reply_is_whole(const pl_buffer *reply)
{
    return next_frame(reply, &(size_t){0}, PL_FRAME_DONE, &(pl_frame){0});
}

static void check_round_trip(const pl_request *request, pl_arena *arena)
{
    pl_buffer first = {0};
    pl_buffer second = {0};
    pl_frame frame;
    pl_request copy;
    pl_request_encode(request, &first);
    REQUIRE(next_frame(&first, &(size_t){0}, PL_FRAME_REQUEST, &frame));
    REQUIRE(pl_request_decode(&frame, arena, &copy, NULL) == 0);
    pl_request_encode(&copy, &second);
    REQUIRE(fuzz_same_bytes(&first, &second));
    pl_buffer_free(&first);
    pl_buffer_free(&second);
}

static void check_columns(const pl_filter *filter, bool collects, const pl_counter_set *set,
                          const pl_block *block)
{
    uint32_t column = 0;
    for (uint32_t i = 0; collects && i < set->counter_count; i++) {
        const pl_counter *counter = set->by_id[i];
        bool wanted = filter->all_counters;
        for (uint32_t j = 0; j < filter->counter_count; j++)
            wanted |= filter->counter_ids[j] == counter->id;
        if (wanted)
            REQUIRE(column < block->column_count && block->columns[column++].id == counter->id);
    }
    REQUIRE(column == block->column_count);
}

static bool is_selected(const pl_filter *filter, const char *name)
{
    bool selected = !filter->instance_count;
    for (uint32_t i = 0; i < filter->instance_count; i++)
        selected |= fuzz_glob(filter->instances[i], name);
    return selected;
}

static void check_rows(const pl_filter *filter, const served_set *served, const pl_block *block)
{
    for (uint32_t i = 0; i < filter->instance_count; i++) {
        if (!pl_utf8_valid(filter->instances[i], strlen(filter->instances[i])))
            return; /* part of a character has no stated meaning */
    }
    uint32_t wanted = 0;
    for (size_t i = 0; i < served->name_count; i++)
        wanted += is_selected(filter, served->names[i]);
    REQUIRE(block->row_count == wanted);
    for (pl_row row = {0}; pl_block_next_row(block, &row);)
        REQUIRE(is_selected(filter, row.identity.name));
}

static void check_blocks(const pl_request *request, const pl_done *done, const pl_buffer *reply,
                         set_finder *find)
{
    size_t at = 0;
    pl_frame frame;
    REQUIRE(done->filter_count == request->filter_count);
    for (uint32_t i = 0; i < done->filter_count; i++) {
        const pl_filter *filter = &request->filters[i];
        served_set served = find(filter->key);
        pl_outcome outcome = done->filters[i].outcome;
        REQUIRE(served.set ? outcome != PL_OUTCOME_GONE : outcome > PL_OUTCOME_STALE);
        if (outcome > PL_OUTCOME_STALE)
            continue;
        pl_block block;
        REQUIRE(next_frame(reply, &at, PL_FRAME_BLOCK, &frame));
        REQUIRE(pl_block_open(&frame, &block, NULL) == 0 && block.key == filter->key);
        if (outcome == PL_OUTCOME_STALE)
            continue; /* a slow machine: the block may be an older and wider one */
        check_columns(filter, request->verb == PL_VERB_COLLECT, served.set, &block);
        check_rows(filter, &served, &block);
    }
    REQUIRE(!next_frame(reply, &at, PL_FRAME_BLOCK, &frame));
}

bool requests_check_reply(const pl_frame *asked, const pl_buffer *reply, set_finder *find)
{
    pl_arena arena = {0};
    pl_frame frame;
    pl_done done;
    pl_request request;
    REQUIRE(next_frame(reply, &(size_t){0}, PL_FRAME_DONE, &frame));
    REQUIRE(pl_done_decode(&frame, &arena, &done, NULL) == 0);
    bool sound = pl_request_decode(asked, &arena, &request, NULL) == 0;
    bool served = done.outcome != PL_OUTCOME_FAILED;
    REQUIRE(served ? sound : *done.text);
    if (sound)
        check_round_trip(&request, &arena);
    if (done.outcome == PL_OUTCOME_OK && request.verb <= PL_VERB_COLLECT)
        REQUIRE(done.watch_count == request.watch_count);
    if (done.outcome == PL_OUTCOME_OK &&
        (request.verb == PL_VERB_COLLECT || request.verb == PL_VERB_ENUMERATE))
        check_blocks(&request, &done, reply, find);
    pl_arena_free(&arena);
    return served;
}
