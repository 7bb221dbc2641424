-- A user's check that is stricter than OLM's own phase.
if obj.status ~= nil and obj.status.licence == "expired" then
  return { status = "Degraded", message = "the operator's licence has expired" }
end
return { status = "Healthy" }
