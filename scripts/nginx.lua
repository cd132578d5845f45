-- Requests, bytes, status classes and latency for each site in an nginx access log.
--
--   log_format perflua '$host $status $bytes_sent $request_time';
--   access_log /var/log/nginx/perflua.log perflua;
--
--   perflua run manifests/nginx.man scripts/nginx.lua --set log=/var/log/nginx/perflua.log
--
-- Also: --set from=start to read what the log already holds, ttl=SECONDS (3600) after which an
-- idle site is dropped, and max_sites=N (1000) beyond which sites count as "(other)".
local perf = require "perf"

local LOG = perf.args.log or "/var/log/nginx/perflua.log"
local MAX_SITES = assert(math.tointeger(perf.args.max_sites or 1000), "max_sites needs a number")

local sites = perf.counterset "Nginx Site"
sites:configure{ ttl = perf.args.ttl or 3600, max_instances = MAX_SITES }

local by_class = {}
for class = 1, 5 do
  by_class[tostring(class)] = sites:id(class .. "xx Responses/sec")
end

-- Clients choose the Host header, so it may be no valid name, or one too many.
---@param host string
---@return perf.Instance
local function site_for(host)
  local found, site = pcall(sites.instance, sites, host)
  if found then return site end
  site = sites:configure{ max_instances = MAX_SITES + 1 }:instance "(other)"
  sites:configure{ max_instances = MAX_SITES }
  return site
end

perf.tail(LOG, { from = perf.args.from }, function(line, path)
  local host, class, bytes, seconds = line:match "^(%S*) (%d)%d%d (%d+) (%d+%.%d+)"
  if not host then
    perf.log.warn(path, "has a line that is not in the perflua format:", line)
    return
  end
  local site = site_for(host)
  site:increment("Requests/sec")
  site:increment("Bytes Sent/sec", bytes)
  site:observe("Average Latency", seconds)
  if by_class[class] then site:increment(by_class[class]) end
end)
