pub fn count(text: &str) -> usize {
    let mut seen = Vec::new();
    for word in text.split_whitespace() {
        if !seen.contains(&word) {
            seen.push(word);
        }
    }
    seen.len()
}
