-- Crossplane managed resources, composites and claims.
--
-- Ready only says that the cloud object exists and works. It stays True while
-- every update is refused, so all failures are ruled out before it counts.
--
-- Argo CD scripts cannot share code. Keep these copies identical:
--   _.upbound.io/_
--   _.crossplane.io/_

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

-- There is no string library. Strings that start with a prefix sort between
-- it and the prefix followed by the highest byte.
local function startsWith(text, prefix)
  return type(text) == "string" and text >= prefix and text < prefix .. "\255"
end

-- Crossplane's own kinds are matched with their group, because a provider or
-- a composite may reuse the name for something that does have a status.
local function own(group, kinds)
  return startsWith(obj.apiVersion, group .. ".crossplane.io/") and kinds[obj.kind or ""] == true
end

-- Every provider defines these in a group of its own.
local providerSettings = {
  ProviderConfig = true,
  ClusterProviderConfig = true,
  ProviderConfigUsage = true,
  ClusterProviderConfigUsage = true,
  StoreConfig = true,
}

if metadata.deletionTimestamp ~= nil then
  return verdict("Progressing", "Pending deletion")
end

-- Only these may pass without a status. Anything else that has none is new,
-- or its provider is not running.
if providerSettings[obj.kind or ""]
  or own("apiextensions", { Composition = true, EnvironmentConfig = true })
  or own("pkg", { DeploymentRuntimeConfig = true, ImageConfig = true, ControllerConfig = true })
then
  return verdict("Healthy", "This kind reports no status")
end

local ready = conditions.Ready
local synced = conditions.Synced
local upToDate = conditions.UpToDate

if (metadata.annotations or {})["crossplane.io/paused"] == "true" then
  return verdict("Suspended", "Reconciliation is paused")
end
-- Empty managementPolicies pause without the annotation. A pause reported for
-- an older spec may be the very thing that the new spec lifts.
if synced ~= nil and synced.reason == "ReconcilePaused" and not stale(synced) then
  return verdict("Suspended", "Reconciliation is paused")
end

if next(conditions) == nil then
  return verdict("Progressing", "Waiting for the first status")
end

-- Ahead of the failures, so that an old failure cannot fail the change that
-- repairs it. Synced is the one condition that every reconcile stamps.
if stale(synced or ready) then
  return verdict("Progressing", "Waiting for the new spec to be observed")
end

-- Synced can be True while an asynchronous update fails again and again.
if is(conditions.LastAsyncOperation, "False") then
  return verdict("Degraded", explain(conditions.LastAsyncOperation))
end

if is(synced, "False") then
  -- Waiting for a sibling is reported as an error, but is part of any install.
  if startsWith(synced.message, "cannot resolve references") then
    return verdict("Progressing", explain(synced))
  end
  return verdict("Degraded", explain(synced))
end

if is(ready, "False") and ready.reason == "Unavailable" then
  return verdict("Degraded", explain(ready))
end
if is(upToDate, "False") and upToDate.reason == "UpdateFailed" then
  return verdict("Degraded", explain(upToDate))
end

-- False means that the operation is still running, not that it failed.
if is(conditions.AsyncOperation, "False") then
  return verdict("Progressing", explain(conditions.AsyncOperation))
end
if is(upToDate, "False") and upToDate.reason == "UpdateRequested" then
  return verdict("Progressing", explain(upToDate))
end

if not is(ready, "True") then
  return verdict("Progressing", ready and explain(ready) or "Waiting for the Ready condition")
end
if is(synced, "True") then
  return verdict("Healthy", "Ready and synced")
end

-- A Usage reports Ready alone.
if own("apiextensions", { Usage = true }) or own("protection", { Usage = true, ClusterUsage = true }) then
  return verdict("Healthy", "Ready")
end

return verdict("Progressing", synced and explain(synced) or "Waiting for the Synced condition")
