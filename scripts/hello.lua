local perf = require "perf"
local hello = perf.counterset("Hello"):instance()

perf.every(0.1, function() -- count as things happen; readers work out the rate
  hello:increment("Ticks/sec")
end)

perf.on("collect_start", function() -- or measure only when someone reads
  hello:set("Temporary Files", #assert(perf.list_dir("/tmp")))
end)
