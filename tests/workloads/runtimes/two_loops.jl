# Two functions that take equal time. Julia records both before it has written their code.
@noinline a(s) = (for _ in 1:10^7; s = s * 0x5851f42d4c957f2d + (s >> 7); end; s)
@noinline b(s) = (for _ in 1:10^7; s = s * 0x5851f42d4c957f2d + (s >> 9); end; s)
function spin(s)
    println("ready"); flush(stdout)
    while s != 0
        s = b(a(s))
    end
end
spin(UInt64(1))
