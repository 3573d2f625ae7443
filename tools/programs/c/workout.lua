-- Errors, which Lua throws with longjmp.
print(pcall(error, "plain"))
print(select(2, pcall(error, { code = 42 })).code)
print(pcall(function() return 1 // 0 end))
print(pcall(function() local t = nil; return t.field end))
print(pcall(string.rep, "x", 1 << 62))
print(xpcall(function() return #5 end, function(message) return "handled: " .. message:match("[^:]*$") end))
print(load("return +"))
local function endless(n) return 1 + endless(n + 1) end
print((select(2, pcall(endless, 1))):match("stack overflow"))
local function nested(n) if n == 0 then error("bottom", 0) end error(select(2, pcall(nested, n - 1)) .. ".", 0) end
print(pcall(nested, 150))
print(pcall(table.sort, { 3, 1, 2 }, function() error("in a comparison", 0) end))
print(pcall(string.gsub, "abc", ".", function(c) if c == "c" then error(c, 0) end end))
local caught = 0
for i = 1, 100000 do if not pcall(error, i) then caught = caught + 1 end end
print(caught)
do
  local guard <close> = setmetatable({}, { __close = function() print("closed") end })
end

-- Coroutines, which yield with longjmp too.
local squares = coroutine.wrap(function() for i = 1, 5 do coroutine.yield(i, i * i) end end)
for i, square in squares do io.write(i, "=", square, " ") end
print()
local worker = coroutine.create(function(a)
  local ok, b = pcall(function() return coroutine.yield(a + 1) * 2 end)
  coroutine.yield(ok, b)
  error("finished badly", 0)
end)
for i = 1, 4 do print(coroutine.resume(worker, i * 10)) end
print(coroutine.status(worker), coroutine.isyieldable())

-- Formats and numbers.
print(("%5d|%-8s|%08.3f|%x|%e|%g|%a|%q|%c"):format(42, "left", math.pi, 255, 12345.678, 1e100, 0.1, "a\nb", 65))
print(math.maxinteger + 1, -7 // 2, -7 % 3, 7.5 % -2, 2 ^ 0.5, 1 / 0, math.tointeger(2 ^ 53), tonumber("0x1p-2"))
print(math.floor(-3.5), math.fmod(7, -3), math.sin(1), math.log(8, 2), 1e15, 1e16, 255 ~ 15, 1 << 63)
print(string.unpack("<i3dz", string.pack("<i3dz", -2, 1.5, "end")))
print(("one two three"):gsub("(%w+) (%w+)", "%2 %1"), utf8.char(228, 8364), utf8.len("häßlich"))
math.randomseed(7)
print(math.random(1000), math.random())

-- Tables and the collector.
local words = {}
for i = 1, 50000 do words[i] = tostring(i * 7919 % 10007) end
table.sort(words)
print(#table.concat(words, ","), words[1], words[#words])
local weak = setmetatable({ {} }, { __mode = "v" })
setmetatable({}, { __gc = function() print("collected") end })
collectgarbage()
print(weak[1], load(string.dump(function(x) return x * 3 end))(14))
