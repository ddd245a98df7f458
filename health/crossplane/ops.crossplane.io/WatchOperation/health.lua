-- Crossplane kinds that start Operations. They are healthy while they are able
-- to; each run has a verdict of its own.
--
-- Argo CD scripts cannot share code. Keep these copies identical:
--   ops.crossplane.io/CronOperation
--   ops.crossplane.io/WatchOperation

local metadata = obj.metadata or {}
local status = obj.status or {}

-- Index by type before judging, so that the order of the list cannot matter.
local conditions = {}
for _, c in ipairs(status.conditions or {}) do
  if c.type ~= nil then
    conditions[c.type] = c
  end
end

local function verdict(health, message)
  return { status = health, message = message }
end

local function is(c, value)
  return c ~= nil and c.status == value
end

-- Many conditions carry only a reason, and a verdict should always say why.
local function explain(c)
  if c.message ~= nil and c.message ~= "" then
    return tostring(c.message)
  end
  local text = c.type .. " is " .. tostring(c.status or "Unknown")
  if c.reason ~= nil and c.reason ~= "" then
    text = text .. " (" .. tostring(c.reason) .. ")"
  end
  return text
end

-- A condition without a generation, or with zero, was never stamped: waiting
-- for it to catch up would never end.
local function stale(c)
  local seen = c ~= nil and tonumber(c.observedGeneration) or 0
  return seen > 0 and seen < (tonumber(metadata.generation) or 0)
end

if metadata.deletionTimestamp ~= nil then
  return verdict("Progressing", "Pending deletion")
end

local name = obj.kind == "CronOperation" and "Scheduling" or "Watching"
local active = conditions[name]
local synced = conditions.Synced

if (metadata.annotations or {})["crossplane.io/paused"] == "true" then
  return verdict("Suspended", "Reconciliation is paused")
end
if stale(synced or active) then
  return verdict("Progressing", "Waiting for the new spec to be observed")
end
if active ~= nil and (active.reason == "SchedulePaused" or active.reason == "WatchPaused") then
  return verdict("Suspended", "Reconciliation is paused")
end
if is(active, "False") then
  return verdict("Degraded", explain(active))
end
if is(synced, "False") then
  return verdict("Degraded", explain(synced))
end
if is(active, "True") then
  return verdict("Healthy", name)
end

return verdict("Progressing", active and explain(active) or "Waiting for the " .. name .. " condition")
