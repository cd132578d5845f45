local test = require "perf.test"

local LOG = "/var/log/nginx/perflua.log"

test.case("counts requests, bytes and status classes for each site", function()
  local host = test.host()
  host:feed_log(LOG, "a.example 200 100 0.010", "a.example 404 50 0.030", "b.example 503 7 1.000")
  test.equal(host:raw [[\Nginx Site(a.example)\Requests/sec]], 2)
  test.equal(host:raw [[\Nginx Site(a.example)\Bytes Sent/sec]], 150)
  test.equal(host:raw [[\Nginx Site(a.example)\4xx Responses/sec]], 1)
  test.equal(host:raw [[\Nginx Site(a.example)\5xx Responses/sec]], 0)
  test.equal(host:raw [[\Nginx Site(_Total)\Requests/sec]], 3)
end)

test.case("averages latency over the interval", function()
  local host = test.host()
  host:feed_log(LOG, "a.example 200 1 9.000")
  local latency = host:watch [[\Nginx Site(a.example)\Average Latency]]
  host:feed_log(LOG, "a.example 200 1 0.010", "a.example 200 1 0.030")
  host:advance(1)
  test.near(latency:value(), 0.020)
end)

test.case("drops idle sites, and keeps counts through a reload", function()
  local host = test.host{ args = { ttl = 60 } }
  host:feed_log(LOG, "idle.example 200 1 0.001", "busy.example 200 1 0.001")
  host:advance(40)
  host:reload()
  host:feed_log(LOG, "busy.example 200 1 0.001")
  host:advance(40)
  test.equal(host:instances "Nginx Site", { "busy.example" })
  test.equal(host:raw [[\Nginx Site(busy.example)\Requests/sec]], 2)
end)

test.case("clients cannot make sites without end", function()
  local host = test.host{ args = { max_sites = 2 } }
  for _, name in ipairs{ "a", "b", "c", "_Total", "", "d", "a" } do
    host:feed_log(LOG, name .. " 400 1 0.000")
  end
  test.equal(host:instances "Nginx Site", { "(other)", "a", "b" })
  test.equal(host:raw [[\Nginx Site((other))\Requests/sec]], 4)
end)

test.case("a line in another format is logged, and odd statuses still count", function()
  local host = test.host()
  host:feed_log(LOG, '127.0.0.1 - - [01/Jan/2030:00:00:00 +0000] "GET /"', "a 009 0 0.000")
  test.match(test.log(), "not in the perflua format: 127")
  test.equal(host:raw [[\Nginx Site(_Total)\Requests/sec]], 1)
end)
