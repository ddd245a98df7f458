-- Argo CD ApplicationSets. Healthy means that the Applications are generated
-- and up to date, not that they are healthy themselves. The controller writes
-- no observedGeneration.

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

if metadata.deletionTimestamp ~= nil then
  return verdict("Progressing", "Pending deletion")
end

-- Failures first: ResourcesUpToDate can be True beside a bad rollout strategy.
for _, name in ipairs({ "ErrorOccurred", "InvalidRolloutConfig" }) do
  if is(conditions[name], "True") then
    return verdict("Degraded", explain(conditions[name]))
  end
end
if is(conditions.ParametersGenerated, "False") then
  return verdict("Degraded", explain(conditions.ParametersGenerated))
end

if is(conditions.RolloutProgressing, "True") then
  return verdict("Progressing", explain(conditions.RolloutProgressing))
end

local upToDate = conditions.ResourcesUpToDate
if is(upToDate, "True") then
  return verdict("Healthy", "The applications are up to date")
end

return verdict("Progressing", upToDate and explain(upToDate) or "Waiting for the applications to be generated")
