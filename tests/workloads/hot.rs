// Spends its time in an inlined function.
#[inline(always)]
fn step(value: u64, i: u64) -> u64 {
    (value ^ (value >> 7)).wrapping_mul(6364136223846793005) ^ i
}

#[inline(never)]
fn hot(value: u64) -> u64 {
    (0..1_000_000).fold(value, step)
}

fn main() {
    println!("ready");
    println!("{}", (0..100_000).fold(std::process::id().into(), |value, _| hot(value)));
}
