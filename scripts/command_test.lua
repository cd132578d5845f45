local test = require "perf.test"

local VALUE = [[\Command Check\Value]]

test.case("runs only while someone is watching", function()
  local host = test.host{ args = { command = "du -sb /srv", every = 10 } }
  host:stub("exec", { status = 0, stdout = "4096\t/srv\n", stderr = "" })
  host:advance(100)
  test.equal(#host:calls "exec", 0)

  local first, second = host:watch(VALUE), host:watch [[\Command Check\*]]
  test.equal(first:raw(), 4096)
  test.equal(host:calls "exec", { { { "du", "-sb", "/srv" }, { timeout = 30 } } })
  second:close()
  host:advance(15)
  host:reload()
  host:advance(15)
  test.equal(#host:calls "exec", 4)

  first:close()
  host:advance(100)
  test.equal(#host:calls "exec", 4)
end)

test.case("passers-by share a recent result", function()
  local host = test.host()
  host:stub("exec", { status = 3, stdout = "load is 1.6", stderr = "" })
  test.equal(host:raw(VALUE), 2)
  test.equal(host:raw [[\Command Check\Exit Status]], 3)
  test.equal(host:raw [[\Command Check\OK]], 0)
  test.equal(#host:calls "exec", 1)
end)

test.case("a command that hangs has no status, and holds no consumer up", function()
  local host = test.host{ args = { timeout = 5 } }
  host:stub("exec", function() test.delay(math.huge) end)
  local ok = host:watch [[\Command Check\OK]]
  test.equal(ok:raw(), nil)
  host:advance(5)
  test.equal(ok:raw(), 0)
  test.equal(host:raw [[\Command Check\Exit Status]], nil)
  test.equal(host:raw [[\Command Check\Duration (ms)]], 5000)
end)

test.case("a reload in the middle of a run leaves no gap, but an old result is dropped", function()
  local host = test.host()
  host:stub("exec", function()
    test.delay(10)
    return { status = 0, stdout = "7", stderr = "" }
  end)
  local value = host:watch(VALUE)
  host:advance(64)
  host:reload()
  test.equal(value:raw(), 7)
  value:close()
  host:advance(3600)
  test.equal(host:raw(VALUE), nil)
end)

test.case("a number that no counter holds is unknown, and a bad period fails the load", function()
  local host = test.host()
  host:stub("exec", { status = 0, stdout = ("9"):rep(30), stderr = "" })
  test.equal(host:raw(VALUE), nil)
  test.raises("more than 0", function() test.host{ args = { every = 0 } } end)
  test.raises("needs a program", function() test.host{ args = { command = " " } } end)
end)
