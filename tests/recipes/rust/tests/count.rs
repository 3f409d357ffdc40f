#[test]
fn a_repeated_word_counts_once() {
    assert_eq!(words::count("a b a"), 2);
}
