-- Makes Lua 5.2 look like Argo CD's gopher-lua (5.1 with goto), less everything that reaches outside.
local open_libs, now, is_late = ...
local c_os, c_load, c_tostring, c_setmetatable, format, floor = os, load, tostring, setmetatable, string.format, math.floor

local clock = {
  time = function(date) if date then return c_os.time(date) end return now() end,
  date = function(layout, time) return c_os.date(layout or "%c", time or now()) end,
}

-- A script must not catch its own deadline.
local function unless_late(...) if is_late() then error("deadline", 0) end return ... end
local c_pcall, c_xpcall = pcall, xpcall
function pcall(...) return unless_late(c_pcall(...)) end
function xpcall(...) return unless_late(c_xpcall(...)) end

-- Finalizers run where the deadline cannot reach them, and 5.1 has none for tables.
function setmetatable(object, meta)
  if type(meta) == "table" then rawset(meta, "__gc", nil) end
  return c_setmetatable(object, meta)
end

function tostring(value)
  if type(value) == "number" and value == floor(value) and -2^63 < value and value < 2^63 then return format("%.0f", value) end
  return c_tostring(value)
end

function load(chunk, name) return c_load(chunk, name, "t") end
function print() end
loadstring, unpack, dofile, loadfile, os, string.dump = load, table.unpack, nil, nil, nil, nil
function table.getn(list) return #list end
function table.maxn(list) return #list end

local modules = { os = clock, table = table }
function require(name) return modules[name] or error("module " .. c_tostring(name) .. " is not available", 2) end

if open_libs then
  string.gfind, math.mod = string.gmatch, math.fmod
  function math.log10(number) return math.log(number, 10) end
  -- gopher-lua hands the layout to Go, which has verbs for any value.
  function string.format(layout, ...)
    return format(string.gsub(layout, "%%.", { ["%v"] = "%s", ["%t"] = "%s" }), ...)
  end
  os = { time = clock.time, date = clock.date, difftime = c_os.difftime }
  modules.string, modules.math = string, math
else
  getmetatable("").__index = nil
  string, math = nil, nil
end
