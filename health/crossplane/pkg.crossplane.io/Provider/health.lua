-- Crossplane packages. Installed and Healthy must both hold: either one alone
-- can be left over from the previous version.
--
-- Argo CD scripts cannot share code. Keep these copies identical:
--   pkg.crossplane.io/Provider
--   pkg.crossplane.io/Function
--   pkg.crossplane.io/Configuration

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

local installed = conditions.Installed
local healthy = conditions.Healthy

if (metadata.annotations or {})["crossplane.io/paused"] == "true" then
  return verdict("Suspended", "Reconciliation is paused")
end

if stale(installed) or stale(healthy) then
  return verdict("Progressing", "Waiting for the new spec to be observed")
end

if is(installed, "False") then
  -- With manual activation nothing more happens until somebody acts.
  if installed.reason == "InactivePackageRevision" then
    return verdict("Suspended", explain(installed))
  end
  -- This pair is how a failed pull is reported.
  if installed.reason == "UnpackingPackage" and is(healthy, "False") then
    local detailed = (healthy.message or "") ~= "" and healthy or installed
    return verdict("Degraded", explain(detailed))
  end
end

if not is(installed, "True") then
  return verdict("Progressing", installed and explain(installed) or "Waiting for the Installed condition")
end

-- A normal start and a crash look alike here, so the timeout has to decide.
if not is(healthy, "True") then
  return verdict("Progressing", healthy and explain(healthy) or "Waiting for the Healthy condition")
end

return verdict("Healthy", "Installed and healthy")
