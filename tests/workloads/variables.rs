// Keeps variables in registers, in pieces and in inlined library code.
#[no_mangle]
#[inline(never)]
fn hot(values: &[u64], factor: u64) -> u64 {
    let mut sum = factor;
    for &value in values {
        sum = (sum ^ (sum >> 7)).wrapping_mul(factor) ^ value;
    }
    sum
}

fn main() {
    let values: Vec<u64> = (1000..1009).collect();
    println!("ready");
    let start = std::time::Instant::now();
    let mut sum = u64::from(std::process::id());
    while start.elapsed().as_secs() < 120 {
        for _ in 0..10_000 {
            sum = hot(std::hint::black_box(&values), sum | 1);
        }
    }
    println!("{sum}");
}
