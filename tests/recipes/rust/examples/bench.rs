fn main() {
    let text: String = (0..4000).map(|n| format!("{n} ")).collect();
    let start = std::time::Instant::now();
    std::hint::black_box(words::count(&text));
    println!("METRIC ms={}", start.elapsed().as_secs_f64() * 1000.0);
}
