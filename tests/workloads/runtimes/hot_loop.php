<?php
// A loop that PHP's JIT compiles.
function work(int $s): int
{
    for ($i = 0; $i < 100000; $i++)
        $s = ($s * 31 + $i) & 0xffff;
    return $s;
}

$s = work(1);
echo "ready\n";
while ($s >= 0)
    $s = work($s);
