// Two lines that do the same work at 3:1, all of it inside inlined standard containers and iterators.

use std::collections::VecDeque;

#[inline(never)]
fn add_up(many: &VecDeque<f64>, few: &VecDeque<f64>) -> f64 {
    let first: f64 = many.iter().sum(); // three quarters
    let second: f64 = few.iter().sum(); // one quarter
    first - second
}

fn main() {
    let mut many = VecDeque::from(vec![1.0; 30000]);
    let few = VecDeque::from(vec![1.0; 10000]);
    println!("ready");
    while many[0] >= 0.0 {
        many[0] = add_up(&many, &few); // the caller
    }
}
