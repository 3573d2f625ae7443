-- Calls, tables, strings and the collector, for benchmarks/checking.py.
local function fibonacci(n) return n < 2 and n or fibonacci(n - 1) + fibonacci(n - 2) end
assert(fibonacci(27) == 196418)

local function tree(depth) return depth == 0 and {} or { tree(depth - 1), tree(depth - 1) } end
local function size(node) return node[1] and 1 + size(node[1]) + size(node[2]) or 1 end
for _ = 1, 16 do assert(size(tree(12)) == 8191) end

local counts, words = {}, {}
for i = 1, 100000 do
  local word = "w" .. i * 7919 % 10007
  if not counts[word] then words[#words + 1] = word end
  counts[word] = (counts[word] or 0) + 1
end
table.sort(words, function(a, b) return a > b end)
assert(#words == 10007 and words[#words] == "w0")

local composite, primes = {}, 0
for i = 2, 200000 do
  if not composite[i] then
    primes = primes + 1
    for j = i * i, 200000, i do composite[j] = true end
  end
end
assert(primes == 17984)
