-- Crossplane Operations. A valid pipeline says nothing about how the run went.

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

local succeeded = conditions.Succeeded
local valid = conditions.ValidPipeline

-- An Operation runs once, so its result stands whatever the generation.
if is(succeeded, "False") then
  return verdict("Degraded", explain(succeeded))
end
if is(succeeded, "True") then
  return verdict("Healthy", "The operation succeeded")
end

if (metadata.annotations or {})["crossplane.io/paused"] == "true" then
  return verdict("Suspended", "Reconciliation is paused")
end
if stale(valid) then
  return verdict("Progressing", "Waiting for the new spec to be observed")
end
if is(valid, "False") then
  return verdict("Degraded", explain(valid))
end

-- An error in one attempt is retried up to the limit, but is worth showing.
if is(conditions.Synced, "False") then
  return verdict("Progressing", explain(conditions.Synced))
end

return verdict("Progressing", succeeded and explain(succeeded) or "Waiting for the operation to start")
