-- Workloads of the Prometheus operator. Available only counts ready pods, and
-- the old ones stay ready when a new spec is rejected, so Reconciled comes first.
--
-- Argo CD scripts cannot share code. Keep these copies identical:
--   monitoring.coreos.com/Prometheus
--   monitoring.coreos.com/PrometheusAgent
--   monitoring.coreos.com/Alertmanager
--   monitoring.coreos.com/ThanosRuler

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

local reconciled = conditions.Reconciled
local available = conditions.Available

if spec.paused == true then
  return verdict("Suspended", "Reconciliation is paused")
end

if stale(reconciled) or stale(available) then
  return verdict("Progressing", "Waiting for the new spec to be observed")
end

if is(reconciled, "False") then
  return verdict("Degraded", explain(reconciled))
end
if not is(reconciled, "True") then
  return verdict("Progressing", reconciled and explain(reconciled) or "Waiting for the Reconciled condition")
end

-- The operator derives Available from StatefulSets, so an agent that runs as a
-- DaemonSet never gets it.
if obj.kind == "PrometheusAgent" and spec.mode == "DaemonSet" then
  return verdict("Healthy", "Reconciled; the DaemonSet's pods are not reported")
end

-- Every start passes through False (no pod is ready), and every rolling update
-- through the status "Degraded" (some are), so the timeout has to decide.
if not is(available, "True") then
  return verdict("Progressing", available and explain(available) or "Waiting for the Available condition")
end

-- Available is True between two steps of a rolling update too.
local replicas = tonumber(status.replicas) or 0
local updated = tonumber(status.updatedReplicas) or 0
if updated < replicas then
  return verdict("Progressing", updated .. " of " .. replicas .. " pods are updated")
end

return verdict("Healthy", "Reconciled and available")
