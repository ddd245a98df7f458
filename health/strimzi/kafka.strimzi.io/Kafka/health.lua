-- Strimzi resources. A failure is NotReady=True from some operators and
-- Ready=False from others, so both count. Warnings accompany any state.
--
-- Argo CD scripts cannot share code. Keep these copies identical:
--   kafka.strimzi.io/Kafka
--   kafka.strimzi.io/KafkaTopic
--   kafka.strimzi.io/KafkaUser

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

if (metadata.annotations or {})["strimzi.io/pause-reconciliation"] == "true" then
  return verdict("Suspended", "Reconciliation is paused")
end

-- Ahead of the failures, so that an old failure cannot fail the change that
-- repairs it. A Kafka's first status has no observedGeneration.
local seen = tonumber(status.observedGeneration)
if seen ~= nil and seen < (tonumber(metadata.generation) or 0) then
  return verdict("Progressing", "Waiting for the new spec to be observed")
end

if is(conditions.ReconciliationPaused, "True") then
  return verdict("Suspended", "Reconciliation is paused")
end

local notReady = conditions.NotReady
if is(notReady, "True") then
  return verdict(notReady.reason == "Creating" and "Progressing" or "Degraded", explain(notReady))
end
if is(conditions.Ready, "False") then
  return verdict("Degraded", explain(conditions.Ready))
end

if is(conditions.Ready, "True") then
  return verdict("Healthy", "Ready")
end
-- A topic with strimzi.io/managed: "false" never becomes Ready.
if is(conditions.Unmanaged, "True") then
  return verdict("Healthy", "Not managed by the operator")
end

return verdict("Progressing", "Waiting for the Ready condition")
