//! Negative binomial counts, against their formula in f64.

use uhmm::Random;
use uhmm::parts::{NegativeBinomial, PartMut, Product, ProductMut, Sizes};

fn part(shape: f32, means: [f32; 2]) -> PartMut<'static> {
    let sizes = Sizes { states: 2, features: 1, size: 1 };
    let storage = vec![0.0; PartMut::words(&NegativeBinomial, sizes).unwrap()].leak();
    PartMut::build(&NegativeBinomial, sizes, &[shape, means[0], means[1]], storage).unwrap()
}

fn log_probability(x: f64, r: f64, mean: f64) -> f64 {
    let ways = libm::lgamma(x + r) - libm::lgamma(r) - libm::lgamma(x + 1.0);
    ways + x * (mean / (mean + r)).ln() - r * (mean / r).ln_1p()
}

#[test]
fn scores_agree_with_the_formula() {
    for shape in [0.01, 0.3, 1.0, 3.0, 47.5, 2e3, 1e6] {
        for means in [[1e-30, 0.02], [1.0, 20.0], [5e3, 1e6]] {
            let parts = [part(shape, means)];
            for count in [0.0, 1.0, 3.0, 4.0, 19.0, 4950.0, 1_000_300.0, 1e9] {
                let scores: [f32; 2] = Product::new(2, &parts).scores(&[count]).unwrap();
                for (score, mean) in scores.into_iter().zip(means) {
                    let expected = log_probability(count.into(), shape.into(), mean.into());
                    let error = (f64::from(score) - expected).abs() / expected.abs().max(1.0);
                    assert!(error < 1e-4, "{count} of {mean}, {shape}: {score} for {expected}");
                }
            }
        }
    }
}

#[test]
fn draws_have_its_variance_and_training_finds_their_mean() {
    for shape in [0.4, 5.0] {
        let (truth, mut random) = (part(shape, [2.0, 30.0]), Random::new(1));
        let mut parts = [part(shape, [1.0, 1.0])];
        let (mut learner, mut squares) = (ProductMut::new(&mut parts).unwrap(), 0.0);
        for _ in 0..50_000 {
            let mut count = [0.0];
            truth.sample(1, &mut random, &mut count).unwrap();
            learner.count(1, &count).unwrap();
            squares += f64::from(count[0] - 30.0).powi(2) / 50_000.0;
        }
        learner.commit(&Default::default(), &mut [Default::default(); 2]).unwrap();
        let &[kept, unseen, mean] = parts[0].parameters() else { panic!() };
        assert_eq!((kept, unseen), (shape, 1.0));
        assert!((mean - 30.0).abs() < 0.8, "{mean}");
        assert!((squares / f64::from(30.0 + 900.0 / shape) - 1.0).abs() < 0.07, "{squares}");
    }
}
