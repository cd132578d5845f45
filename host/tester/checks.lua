-- The assertions of perf.test.

local core = require "perf.test.core"

local checks = {}

---@param value any
---@return string
local function show(value)
  if type(value) == "string" then return core.inspect{ value }:match "^{%s*(.-)%s*}$" end
  return (core.inspect(value):gsub("\n", "\n            "))
end

---@param problem string
---@param expected string
---@param actual any
local function fail(problem, expected, actual)
  error(("%s\n  expected: %s\n  actual:   %s"):format(problem, expected, show(actual)), 0)
end

---@param a any
---@param b any
---@param assumed table<table, table> Pairs that are being compared further up, for cycles.
---@return boolean
local function same(a, b, assumed)
  if a == b or assumed[a] == b and b ~= nil then return true end
  if type(a) ~= "table" or type(b) ~= "table" then return false end
  assumed[a] = b
  for key, value in pairs(a) do
    if not same(value, b[key], assumed) then return false end
  end
  for key in pairs(b) do
    if a[key] == nil then return false end
  end
  return true
end

---@param actual any
---@param expected any
---@param label string?
function checks.equal(actual, expected, label)
  if same(actual, expected, {}) then return end
  fail(label or "the values differ", show(expected), actual)
end

---@param actual any
---@param expected number
---@param tolerance number?
function checks.near(actual, expected, tolerance)
  tolerance = tolerance or (1e-6 * math.max(1, math.abs(expected)))
  if type(actual) == "number" and math.abs(actual - expected) <= tolerance then return end
  fail("the numbers differ", ("%s, within %g"):format(expected, tolerance), actual)
end

---@param actual any
---@param pattern string
function checks.match(actual, pattern)
  if type(actual) ~= "string" or not actual:find(pattern) then
    fail("the text does not match", "text that matches " .. show(pattern), actual)
  end
end

---@param pattern string
---@param action function
function checks.raises(pattern, action)
  local returned, message = pcall(action)
  if returned or not tostring(message):find(pattern) then
    fail(returned and "nothing was raised" or "another error was raised",
      "an error that matches " .. show(pattern), not returned and message or nil)
  end
end

return checks
