-- Revisions of a Crossplane Composition.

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

-- Older versions of Crossplane do not validate the pipeline and write nothing.
if next(conditions) == nil then
  return verdict("Healthy", "No pipeline problem is reported")
end

local valid = conditions.ValidPipeline

if stale(valid) then
  return verdict("Progressing", "Waiting for the new spec to be observed")
end
if is(valid, "True") then
  return verdict("Healthy", "The pipeline is valid")
end
if is(valid, "False") then
  return verdict("Degraded", explain(valid))
end

return verdict("Progressing", valid and explain(valid) or "Waiting for the ValidPipeline condition")
