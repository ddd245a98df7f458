-- Crossplane package revisions. Crossplane 2 reports the package's contents
-- and its runtime separately; Crossplane 1 has one condition for both.
--
-- Argo CD scripts cannot share code. Keep these copies identical:
--   pkg.crossplane.io/ProviderRevision
--   pkg.crossplane.io/FunctionRevision
--   pkg.crossplane.io/ConfigurationRevision

local metadata = obj.metadata or {}
local spec = obj.spec or {}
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

if (metadata.annotations or {})["crossplane.io/paused"] == "true" then
  return verdict("Suspended", "Reconciliation is paused")
end

local revision = conditions.RevisionHealthy or conditions.Healthy
local runtime = conditions.RuntimeHealthy

-- A Configuration runs no pod, and neither does an inactive revision.
local needsRuntime = conditions.RevisionHealthy ~= nil
  and obj.kind ~= "ConfigurationRevision"
  and spec.desiredState ~= "Inactive"

if stale(revision) or (needsRuntime and stale(runtime)) then
  return verdict("Progressing", "Waiting for the new spec to be observed")
end

-- Healthy=False is no failure: in Crossplane 1 it also covers a starting pod.
if is(conditions.RevisionHealthy, "False") then
  return verdict("Degraded", explain(revision))
end
if not is(revision, "True") then
  return verdict("Progressing", revision and explain(revision) or "Waiting for the revision's health")
end
if needsRuntime and not is(runtime, "True") then
  return verdict("Progressing", runtime and explain(runtime) or "Waiting for the RuntimeHealthy condition")
end

return verdict("Healthy", "The revision is healthy")
