-- The timing rules of hooks, which a fake clock makes exact.
local test = require "perf.test"

local PRELUDE = [[
perf = require "perf"
sites, log = perf.counterset "Nginx Site", {}
site = sites:instance "a"
function note(what) log[#log + 1] = what end
]]
local REQUESTS = [[\Nginx Site(a)\Requests/sec]]

local function host_of(script, ...)
  return test.host{ "../../manifests/nginx.man", test.file("app.lua", PRELUDE .. script), ... }
end

local function notes(host) return host:eval('table.concat(log, " ")', "app") end

test.case("a hook has one second", function()
  for seconds, stale in pairs{ [0.999] = false, [1.001] = true } do
    local script = "sites:on('collect_start', function() perf.sleep(%s) site:set(1, 7) end)"
    local host = host_of(script:format(seconds))
    local row = host:collect(REQUESTS)[1]
    test.equal({ row.raw, row.stale }, { stale and 0 or 7, stale })
    host:stop()
  end
end)

test.case("a late hook is not started again, and gets its one collect_end", function()
  local host = host_of [[
    sites:on("collect_start", function() note "start" perf.sleep(10) end)
    sites:on("collect_end", function() note "end" end)]]
  for _ = 1, 3 do test.equal(host:collect(REQUESTS)[1].stale, true) end
  test.equal(notes(host), "start")
  host:advance(10)
  test.equal(notes(host), "start end")
end)

test.case("hooks of one event run side by side, in the order of adding", function()
  local host = host_of [[
    for i = 1, 3 do perf.on("collect_start", function() note(i) perf.sleep(0.9) end) end]]
  test.equal(host:collect(REQUESTS)[1].stale, false)
  test.equal(notes(host), "1 2 3")
end)

test.case("a collect_end that raises makes the next values stale", function()
  local host = host_of 'sites:on("collect_end", function() assert(healed, "sick") end)'
  local errors = host:expect_errors()
  test.equal(host:collect(REQUESTS)[1].stale, false)
  host:eval "healed = true"
  test.equal(host:collect(REQUESTS)[1].stale, true)
  test.equal(host:collect(REQUESTS)[1].stale, false)
  test.equal(#errors, 1)
end)

test.case("only a non-zero integer refuses", function()
  local host = host_of 'perf.on("collect_start", function() return answer end)'
  for _, answer in ipairs{ "0", "true", "'5'", "0.5", "{}" } do
    host:eval("answer = " .. answer)
    test.equal(host:raw(REQUESTS), 0, answer)
  end
  host:eval "answer = 5"
  test.raises("code 5", function() host:raw(REQUESTS) end)
  test.equal(host:raw [[\Perflua Script(app)\Errors]], 0)
end)

test.case("an add that one script refuses is removed from those that took it", function()
  local picky = test.file("picky.lua", 'require("perf").on("add_counter", function() return 9 end)')
  local host = host_of([[
    sites:on("add_counter", function() note "add" end)
    sites:on("remove_counter", function() note "remove" end)]], picky)
  test.raises("code 9", function() host:raw(REQUESTS) end)
  test.equal(notes(host), "add remove")
end)

test.case("a bound field that goes bad is logged once, and a typo at once", function()
  local host = host_of 't = site:bind{ ["Requests/sec"] = 4, ["Bytes Snet/sec"] = 0 }'
  test.match(test.log(), 'did you mean "Bytes Sent/sec"')
  host:eval 't["Requests/sec"] = "many"'
  for _ = 1, 3 do test.equal(host:raw(REQUESTS), 4) end
  test.equal(select(2, test.log():gsub("keeps its last value", "")), 1)
end)

test.case("two scripts bind different counters of one instance, but not the same", function()
  local host = host_of('site:bind{ ["Requests/sec"] = 1 }',
    test.file("second.lua", PRELUDE .. 'site:bind{ ["Bytes Sent/sec"] = 2 }'))
  host:reload()
  test.equal(host:raw(REQUESTS), 1)
  test.equal(host:raw [[\Nginx Site(a)\Bytes Sent/sec]], 2)
  test.raises("already bound", function() host:eval("site:bind{ 3 }", "second") end)
end)
