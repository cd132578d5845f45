-- What perf.test must not let pass.
local test = require "perf.test"

local function host_of(script)
  return test.host{ test.file("script.lua", 'local perf = require "perf"\n' .. script) }
end

test.case("a handler that was only spawned still runs, and its error counts", function()
  local host = host_of 'perf.spawn(function() error "boom" end)'
  test.raises("script.lua:2: boom", function() host:stop() end)
end)

test.case("a script cannot swallow a stub that is missing or that fails", function()
  local host = host_of 'perf.every(1, function() pcall(perf.connect, "tcp://example.org:1") end)'
  local function tick() host:advance(1) end
  test.raises("has no stub", tick)
  host:stub("connect", function(address) test.equal(address, "another") end)
  test.raises("the values differ", tick)
  test.raises("inside a stub", function() test.delay(1) end)
  host:stub("connect", { "line" })
  test.raises("must give a string", tick)
end)

test.case("a watch may outlive its host", function()
  local host = host_of ""
  local errors <close> = host:watch [[\Perflua Script\Errors]]
  test.equal(errors:raw(), 0)
  host:stop()
end)

test.case("an error in loaded code has its place once", function()
  local host = host_of 'perf.spawn(load("error \'boom\'", "=loaded"))'
  test.raises("error: loaded:1: boom", function() host:advance(0) end)
end)
