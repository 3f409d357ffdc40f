use criterion::{criterion_group, criterion_main, Criterion};

fn count(criterion: &mut Criterion) {
    let text: String = (0..2000).map(|n| format!("{n} ")).collect();
    criterion.bench_function("count", |bencher| bencher.iter(|| words::count(&text)));
}

criterion_group!(benches, count);
criterion_main!(benches);
