-- ConfigMaps that kube-mgmt loads into OPA.

-- kube-mgmt's defaults. Change them if it is started with other labels.
local POLICY_LABEL, POLICY_VALUE = "openpolicyagent.org/policy", "rego"
local DATA_LABEL, DATA_VALUE = "openpolicyagent.org/data", "opa"

local STATUS = "openpolicyagent.org/kube-mgmt-status"
local RETRIES = "openpolicyagent.org/kube-mgmt-retries"
-- What kube-mgmt wrote before 7.0.3.
local OLD_POLICY_STATUS = "openpolicyagent.org/policy-status"
local OLD_DATA_STATUS = "openpolicyagent.org/data-status"

local metadata = obj.metadata or {}
local labels = metadata.labels or {}
local annotations = metadata.annotations or {}

local function verdict(health, message)
  return { status = health, message = message }
end

if metadata.deletionTimestamp ~= nil then
  return verdict("Progressing", "Pending deletion")
end

local content, oldStatus
if labels[POLICY_LABEL] == POLICY_VALUE then
  content, oldStatus = "policy", OLD_POLICY_STATUS
elseif labels[DATA_LABEL] == DATA_VALUE then
  content, oldStatus = "data", OLD_DATA_STATUS
else
  -- This runs on every ConfigMap, and no answer would stall its sync wave.
  -- Without the label, a leftover annotation means nothing.
  return verdict("Healthy", "")
end

-- An upgrade of kube-mgmt leaves the old annotation behind for good, so it
-- counts only while the new one is absent.
local result = tostring(annotations[STATUS] or annotations[oldStatus] or "")

if result == "" then
  return verdict("Progressing", "Waiting for kube-mgmt to load the " .. content)
end

-- There is no JSON parser. The code writes the first form; its README shows
-- the second.
if result == '{"status":"ok"}' or result == '{"status": "ok"}' then
  return verdict("Healthy", "OPA loaded the " .. content)
end

-- A policy may fail only because one that it imports is not loaded yet.
if (tonumber(annotations[RETRIES]) or 0) > 0 then
  return verdict("Progressing", "kube-mgmt is retrying: " .. result)
end

return verdict("Degraded", result)
