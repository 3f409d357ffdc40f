fn main() {
    let text = format!("a b a {}", std::env::var("AUTORESEARCH_SEED").unwrap());
    println!("{text} {}", words::count(&text));
}
