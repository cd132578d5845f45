local test = require "perf.test"

test.case("ticks ten times a second", function()
  local host = test.host()
  host:stub("list_dir", { "a", "b" })
  local ticks = host:watch [[\Hello\Ticks/sec]]
  host:advance(3)
  test.near(ticks:value(), 10)
  test.equal(host:value [[\Hello\Temporary Files]], 2)
end)
