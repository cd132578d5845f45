-- Runs a costly command, but only while someone is watching its counters.
--
--   perflua run manifests/command.man scripts/command.lua --set 'command=du -sb /var/log'
--
-- The command is split at spaces, and no shell sees it. Also: --set name=TEXT for the instance,
-- every=SECONDS (60) between runs, and timeout=SECONDS (30).
local perf = require "perf"

local COMMAND = perf.args.command or "du -sb /var/log"
local EVERY = assert(tonumber(perf.args.every or 60), "every needs a number of seconds")
local TIMEOUT = assert(tonumber(perf.args.timeout or 30), "timeout needs a number of seconds")
assert(EVERY > 0 and TIMEOUT > 0, "every and timeout must be more than 0")

local argv = {}
for word in COMMAND:gmatch "%S+" do argv[#argv + 1] = word end
assert(argv[1], "command needs a program to run")

local checks = perf.counterset "Command Check"
local check = checks:instance(perf.args.name or argv[1])
checks:retain{ check:name() }

local function forget()
  for _, counter in ipairs{ "OK", "Exit Status", "Value", "Duration (ms)" } do
    check:clear(counter)
  end
end

local running = false
local function run()
  if running then return end
  running = true
  local started = perf.now()
  local result, problem = perf.exec(argv, { timeout = TIMEOUT })
  running = false
  perf.state.last_run = started
  forget()
  check:increment("Runs/sec")
  check:set("Duration (ms)", (perf.now() - started) * 1000 // 1)
  check:set("OK", result and result.status == 0 and 1 or 0)
  if not result then return perf.log.warn(problem) end
  check:set("Exit Status", result.status)
  local value = tonumber(result.stdout:match "%-?%d+%.?%d*" or "")
  if value and value >= 0 and value < 2 ^ 53 then check:set("Value", (value + 0.5) // 1) end
end

local watchers, timer = 0, nil

checks:on("add_counter", function()
  watchers = watchers + 1
  timer = timer or perf.every(EVERY, run)
  -- A newcomer waits for a first result, unless there is a recent one.
  local age = perf.now() - (perf.state.last_run or -math.huge)
  if age < EVERY or running then return end
  if age > EVERY + TIMEOUT then forget() end -- not if a reload has only cut a run short
  run()
end)

checks:on("remove_counter", function()
  watchers = watchers - 1
  if watchers > 0 or not timer then return end
  timer:cancel()
  timer = nil
end)
