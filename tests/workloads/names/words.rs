//! Sorts and counts made-up words: words [ROUNDS]
use std::collections::BTreeSet;

#[inline(never)]
fn distinct(all: &mut [String]) -> usize {
    all.sort();
    all.iter().collect::<BTreeSet<&String>>().len()
}

fn main() {
    let rounds: u32 = std::env::args()
        .nth(1)
        .map_or(1, |text| text.parse().expect("ROUNDS is a number"));
    let mut total: usize = 0;
    for _ in 0..rounds {
        let mut all: Vec<String> = (0..20000).map(|i| (i * 7919 % 5003).to_string()).collect();
        total += distinct(&mut all);
    }
    println!("{}", total);
}
