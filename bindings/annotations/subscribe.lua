---@meta _
-- The part of `perf` for scripts that run inside another program: see docs/embedding.md.

---@class perf
local perf = {}

---@class perf.Subscription
local Subscription = {}

---Stops the handler from being called for later events.
function Subscription:cancel() end

---Calls `handler` with the bytes of each event of this name that the embedding program posts.
---Events come one at a time and in order, so a handler that waits holds back later ones.
---@param event string
---@param handler fun(data: string)
---@return perf.Subscription
function perf.subscribe(event, handler) end
