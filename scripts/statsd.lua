-- A statsd listener: counters (c), gauges (g) and timings (ms), each metric an instance.
--
--   perflua run manifests/statsd.man scripts/statsd.lua --set listen=udp://127.0.0.1:8125
--
-- Also: --set ttl=SECONDS (3600) after which a silent metric is dropped, and max_metrics=N (10000)
-- of each type.
local perf = require "perf"

local LIMITS = { ttl = perf.args.ttl or 3600, max_instances = perf.args.max_metrics or 10000 }

local counters = perf.counterset("Statsd Counter"):configure(LIMITS)
local gauges = perf.counterset("Statsd Gauge"):configure(LIMITS)
local timers = perf.counterset("Statsd Timer"):configure(LIMITS)
local listener = perf.counterset("Statsd"):instance()

-- Rounds up or down at random, so that fractions add up right in the long run.
---@param number number
---@return number
local function dither(number) return (number + math.random()) // 1 end

---@type table<string, fun(name: string, value: number, weight: number, relative: boolean)>
local types = {}

function types.c(name, value, weight)
  assert(value >= 0, "a count cannot be negative")
  counters:instance(name):increment("Events/sec", dither(value * weight))
end

function types.g(name, value, _, relative)
  local gauge = gauges:instance(name)
  value = value + (relative and gauge:get("Value") or 0)
  if value < 0 then gauge:clear("Value") else gauge:set("Value", (value + 0.5) // 1) end
end

function types.ms(name, value, weight)
  assert(value >= 0, "a timing cannot be negative")
  local timer, count = timers:instance(name), dither(weight)
  timer:observe("Average", value / 1000 * count, count)
  timer:increment("Timings/sec", count)
end

---@param line string Such as "logins:1|c|@0.1".
local function count(line)
  local name, text, kind, rest = line:match "^([^:]+):([^|]+)|([^|%s]+)(.*)"
  local value, rate = tonumber(text or ""), tonumber(rest and rest:match "|@([^|]*)" or 1)
  assert(value and rate and rate > 0 and rate <= 1, "expected name:value|type[|@rate]")
  assert(math.abs(value / rate) <= 2 ^ 53, "the value is too large")
  assert(types[kind], "unknown type")(name, value, 1 / rate, text:find "^[+-]" ~= nil)
end

perf.listen(perf.args.listen or "udp://127.0.0.1:8125", function(datagram)
  for line in datagram:gmatch "[^\r\n]+" do
    local counted, problem = pcall(count, line)
    listener:increment("Lines/sec")
    if not counted then
      listener:increment("Bad Lines/sec")
      perf.log.warn(line .. ":", problem)
    end
  end
end)
