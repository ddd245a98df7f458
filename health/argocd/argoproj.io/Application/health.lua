-- Argo CD Applications.
--
-- status.health leaves out hooks and resources that do not exist yet, so it can
-- say Healthy before anything is deployed. It counts only once the app is
-- synced, which is what lets sync waves order an app of apps.

local metadata = obj.metadata or {}
local spec = obj.spec or {}
local status = obj.status or {}

local function verdict(health, message)
  return { status = health, message = message }
end

local function asTable(value)
  return type(value) == "table" and value or {}
end

local function zero(value)
  return value == nil or value == false or value == "" or value == 0
end

-- The controller omits zero values when it copies the spec, so absent equals
-- false, "", 0 and {}. Helm's valuesObject is copied verbatim, and there
-- adding "enabled: false" is a real change.
local function same(a, b, verbatim)
  if type(a) ~= "table" and type(b) ~= "table" then
    return a == b or (not verbatim and zero(a) and zero(b))
  end
  if (a ~= nil and type(a) ~= "table") or (b ~= nil and type(b) ~= "table") then
    return false
  end
  a, b = a or {}, b or {}
  for key, value in pairs(a) do
    if not same(value, b[key], verbatim or key == "valuesObject") then
      return false
    end
  end
  for key, value in pairs(b) do
    if a[key] == nil and not same(nil, value, verbatim or key == "valuesObject") then
      return false
    end
  end
  return true
end

-- Status writes raise the generation and there is no observedGeneration, so
-- comparedTo is the only sign of which spec the status describes.
local function describesSpec(compared)
  local want, got = spec.destination or {}, compared.destination or {}
  -- The controller may fill in whichever of server and name the spec lacks.
  if not same(want.namespace, got.namespace)
    or (not zero(want.server) and want.server ~= got.server)
    or (not zero(want.name) and want.name ~= got.name)
  then
    return false
  end
  if next(spec.sources or {}) ~= nil then
    return same(spec.sources, compared.sources)
  end
  -- With a hydrator, the source that gets compared is the hydrated branch.
  local hydrated = asTable(spec.sourceHydrator).syncSource
  if hydrated ~= nil then
    local source = compared.source or {}
    return same(hydrated.path, source.path) and same(hydrated.targetBranch, source.targetRevision)
  end
  return same(spec.source, compared.source)
end

local function text(value, fallback)
  return zero(value) and fallback or tostring(value)
end

-- Without a string library a suffix cannot be tested, hence the list.
local errorTypes = {
  ComparisonError = true,
  DeletionError = true,
  InvalidSpecError = true,
  SyncError = true,
  UnknownError = true,
}

-- These conditions have no status and a type may repeat. Sorting keeps the
-- message independent of their order.
local errors = {}
for _, c in ipairs(status.conditions or {}) do
  if errorTypes[c.type or ""] then
    table.insert(errors, c.type .. ": " .. text(c.message, "no message"))
  end
end
table.sort(errors)

if metadata.deletionTimestamp ~= nil then
  return verdict("Progressing", "Pending deletion")
end

local sync = status.sync or {}
local health = status.health or {}
-- An app that was in sync from the start has never had an operation.
local operation = status.operationState or {}

if sync.comparedTo == nil or not describesSpec(sync.comparedTo) then
  local message = "Waiting for Argo CD to compare the current spec"
  -- A rejected spec is never compared. The error may equally be about the
  -- previous spec, so it is shown but does not fail anything.
  if #errors > 0 then
    message = message .. "; last reported: " .. table.concat(errors, "; ")
  end
  return verdict("Progressing", message)
end

if obj.operation ~= nil or operation.phase == "Running" or operation.phase == "Terminating" then
  -- Until a requested sync starts, the message is that of the previous one.
  local running = operation.phase == "Running" or operation.phase == "Terminating"
  return verdict("Progressing", running and text(operation.message, "A sync is running") or "A sync is requested")
end

if #errors > 0 then
  return verdict("Degraded", table.concat(errors, "; "))
end

-- A failure stays on record until the next sync, which may never be needed. It
-- counts at the current revision even when synced: a PostSync hook can fail.
if operation.phase == "Failed" or operation.phase == "Error" then
  local result = operation.syncResult or {}
  local current
  if next(sync.revisions or {}) ~= nil then
    current = same(sync.revisions, result.revisions)
  else
    current = not zero(sync.revision) and sync.revision == result.revision
  end
  if current or sync.status ~= "Synced" then
    return verdict("Degraded", text(operation.message, "The last sync failed"))
  end
end

if health.status == "Degraded" then
  return verdict("Degraded", text(health.message, "A resource of the application is degraded"))
end

if sync.status ~= "Synced" then
  local message = "Sync status is " .. text(sync.status, "Unknown")
  local automated = asTable(spec.syncPolicy).automated
  if automated == nil or asTable(automated).enabled == false then
    message = message .. " and automated sync is off"
  end
  return verdict("Progressing", message)
end

if health.status == "Healthy" then
  return verdict("Healthy", "Synced and healthy")
end
if health.status == "Suspended" then
  return verdict("Suspended", text(health.message, "A resource of the application is suspended"))
end

-- Missing and Unknown are not passed on, because a parent app ignores both.
return verdict("Progressing", text(health.message, "Health is " .. text(health.status, "Unknown")))
