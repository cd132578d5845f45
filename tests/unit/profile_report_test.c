#include <string.h>

#include "base/list.h"
#include "profiler/report.h"
#include "profiler/source_name.h"
#include "unit.h"

static void functions_are_named_as_their_source_has_it(void **state)
{
    (void)state;
    static const struct {
        const char *line, *want;
    } rows[] = {
        {"local function parse(line)", "parse"},
        {"function M.site:add (n)", "M.site:add"},
        {"local tick=function()", "tick"},
        {"  { size = 1, on_line = function(l) end },", "on_line"},
        {"routes['GET /'] = function()", "routes['GET /']"},
        {"perf.every(f(1), function()", "perf.every callback"},
        {"set:on('collect_start', function()", "set:on(collect_start) callback"},
        {"('x'):gsub(pattern, function()", "gsub callback"},
        {"my_function('function (', function()", "my_function(function () callback"},
        {"call('\\'(', function()", "call(\\'() callback"},
        {"return function()", ""},
        {"run({ function() end })", ""},
        {"local functional = 1\nfunction later()", ""},
        {"local text = 'unfinished\\", ""},
        {"] = function()", ""},
        {"((((((((((((((((((((function", ""},
    };
    for (size_t i = 0; i < PL_COUNT(rows); i++) {
        pl_buffer source = {0};
        pl_buffer name = {0};
        pl_buffer_printf(&source, "function first() end\r\n%s", rows[i].line);
        bool found = pl_source_name(pl_buffer_text(&source), 2, &name);
        if (found != (*rows[i].want != '\0') || strcmp(pl_buffer_text(&name), rows[i].want) != 0)
            fail_msg("%s: got '%s'", rows[i].line, pl_buffer_text(&name));
        assert_false(pl_source_name(pl_buffer_text(&source), 9, &name));
        pl_buffer_free(&source);
        pl_buffer_free(&name);
    }
}

static const char FOLDED[] = "app;tick;walk;walk 6\n"
                             "no count\n"
                             "app;\033[2J 5\n"
                             "app;tick 1\n"
                             "app;tick;<parse> 3\n";

static void the_top_counts_recursion_once(void **state)
{
    (void)state;
    pl_profile profile;
    pl_buffer out = {0};
    assert_int_equal(pl_profile_parse(FOLDED, &profile), 0);
    pl_profile_write_top(&profile, 10, &out);
    assert_string_equal(pl_buffer_text(&out), "  SELF   TOTAL  SAMPLES  FUNCTION\n"
                                              " 60.0%   60.0%        6  walk\n"
                                              " 30.0%   30.0%        3  <parse>\n"
                                              " 10.0%  100.0%        1  tick\n");
    pl_buffer_free(&out);
    pl_profile_free(&profile);
}

static void flames_are_as_wide_as_their_samples(void **state)
{
    (void)state;
    static const char *const boxes[] = {
        "tick: 10 samples, 100.0%</title><rect x=\"10.00\" y=\"92\" width=\"1180.00\"",
        "&#60;parse&#62;: 3 samples, 30.0%</title><rect x=\"10.00\" y=\"74\" width=\"354.00\"",
        "walk: 6 samples, 60.0%</title><rect x=\"364.00\" y=\"74\" width=\"708.00\"",
        "walk: 6 samples, 60.0%</title><rect x=\"364.00\" y=\"56\" width=\"708.00\"",
    };
    pl_profile profile;
    pl_buffer out = {0};
    assert_int_equal(pl_profile_parse(FOLDED, &profile), 0);
    pl_profile_write_flame_graph(&profile, "title", &out);
    for (size_t i = 0; i < PL_COUNT(boxes); i++) {
        if (!strstr(pl_buffer_text(&out), boxes[i]))
            fail_msg("%s is not in %s", boxes[i], pl_buffer_text(&out));
    }
    pl_buffer_free(&out);
    pl_profile_free(&profile);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(functions_are_named_as_their_source_has_it),
        cmocka_unit_test(the_top_counts_recursion_once),
        cmocka_unit_test(flames_are_as_wide_as_their_samples),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
