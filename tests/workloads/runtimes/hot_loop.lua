-- A loop that LuaJIT compiles.
print("ready")
io.stdout:flush()
local s = 1
while s >= 0 do
  s = (s * 31 + 7) % 65536
end
