-- cert-manager issuers. They report Ready alone.
--
-- Argo CD scripts cannot share code. Keep these copies identical:
--   cert-manager.io/Issuer
--   cert-manager.io/ClusterIssuer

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

local ready = conditions.Ready

-- Ahead of the failure, so that it cannot fail the change that repairs it.
if stale(ready) then
  return verdict("Progressing", "Waiting for the new spec to be observed")
end
if is(ready, "True") then
  return verdict("Healthy", "Ready")
end
if is(ready, "False") then
  return verdict("Degraded", explain(ready))
end

return verdict("Progressing", ready and explain(ready) or "Waiting for the Ready condition")
