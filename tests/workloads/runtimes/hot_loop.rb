# A loop that YJIT compiles.
def work(s)
  i = 0
  while i < 1000
    s = (s + i) & 0xffff
    i += 1
  end
  s
end

100.times { work(1) }
puts "ready"
$stdout.flush
loop { work(1) }
