-- Counts the requests of service.c, each a line such as "/search 0.25": a route and its seconds.
local perf = require "perf"
local service = require "service"

local routes = perf.counterset "Service Route"
local process = perf.counterset("Service"):instance()

---@param line string
local function count_request(line)
  local name, seconds = line:match "^(%S+) (%d+%.?%d*)$"
  if not name then
    perf.log.warn("not a request: " .. line)
    return
  end
  local route = routes:instance(name)
  route:increment "Requests/sec"
  route:observe("Avg. Duration", tonumber(seconds) or 0)
end

perf.subscribe("request", count_request)

perf.on("collect_start", function()
  process:set("Bytes Read/sec", service.bytes_read())
end)
