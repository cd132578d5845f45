local test = require "perf.test"

local ADDRESS = "udp://127.0.0.1:8125"

test.case("counts, scaled by the sample rate", function()
  local host = test.host()
  host:feed_datagram(ADDRESS, "logins:2|c", "logins:1|c|@0.1\nlogins:1|c|#region:eu\n")
  test.equal(host:raw [[\Statsd Counter(logins)\Events/sec]], 13)
end)

test.case("gauges are set, or moved by a signed value", function()
  local host = test.host()
  host:feed_datagram(ADDRESS, "depth:10.4|g", "depth:+5|g", "depth:-3|g")
  test.equal(host:raw [[\Statsd Gauge(depth)\Value]], 12)
  host:feed_datagram(ADDRESS, "depth:-20|g")
  test.equal(host:raw [[\Statsd Gauge(depth)\Value]], nil)
end)

test.case("timings are averaged, in seconds", function()
  local host = test.host()
  host:feed_datagram(ADDRESS, "query:1|ms")
  local average = host:watch [[\Statsd Timer(query)\Average]]
  host:feed_datagram(ADDRESS, "query:100|ms", "query:10|ms|@0.5")
  host:advance(1)
  test.near(average:value(), 0.040)
end)

test.case("a line that cannot be counted whole is not counted in part", function()
  local host = test.host()
  host:feed_datagram(ADDRESS, "twice:1|c:2|c", "huge:1e30|c", "endless:1e999|g")
  test.equal(host:raw [[\Statsd\Bad Lines/sec]], 3)
  test.equal(host:collect [[\Statsd Counter\*]], {})
  test.equal(host:collect [[\Statsd Gauge\*]], {})
end)

test.case("a bad line is counted, and spoils no other", function()
  local host = test.host{ args = { max_metrics = 1, ttl = 60 } }
  host:feed_datagram(ADDRESS, "junk\na:x|c\na:1|s\na:-1|c\na:1|c|@0\na:1|c\nb:1|c")
  test.equal(host:raw [[\Statsd\Lines/sec]], 7)
  test.equal(host:raw [[\Statsd\Bad Lines/sec]], 6)
  test.equal(host:instances "Statsd Counter", { "a" })
  host:advance(60)
  test.equal(host:instances "Statsd Counter", {})
end)
