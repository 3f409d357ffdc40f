use std::collections::HashSet;

pub fn count(text: &str) -> usize {
    text.split_whitespace().collect::<HashSet<_>>().len()
}
