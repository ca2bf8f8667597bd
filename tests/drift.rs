//! The two numerical traps: scores that decay on long input, and states that underflow for good.
//! Run with `--nocapture` for the figures in docs/numerics.md.

mod common;

use common::reference::Reference;
use common::*;
use fastrand::Rng;

/// Asserts the promised accuracy, and returns how many states differ from f64's Viterbi path.
fn measure(
    name: &str,
    spec: &Spec,
    symbols: &[u8],
    (score_tolerance, posterior_tolerance): (f64, f64),
) -> usize {
    let (model, reference, steps) = (spec.build(), Reference::new(spec, symbols), symbols.len());
    let (gamma, likelihood) = posteriors(&model, symbols).unwrap();
    assert_eq!(log_likelihood(&model, symbols), Ok(likelihood));
    let ((path, score), (best_path, best)) =
        (viterbi(&model, symbols).unwrap(), reference.viterbi());
    let likelihood = score_error(likelihood, reference.log_likelihood(), steps);
    let score =
        score_error(score, best, steps).max(score_error(reference.joint(&path), best, steps));
    let posterior = greatest_difference(&gamma, &reference.posteriors());
    println!(
        "{name}, {steps} steps: likelihood {likelihood:.0e}, Viterbi {score:.0e}, posteriors {posterior:.0e}"
    );
    assert!(likelihood.max(score) <= score_tolerance && posterior <= posterior_tolerance, "{name}");
    path.iter().zip(best_path).filter(|&(&ours, theirs)| ours != theirs).count()
}

#[test]
fn ten_million_rolls_decode_without_one_wrong_state() {
    let spec = Spec::casino();
    let rolls = spec.sample(&mut Rng::with_seed(1), 10_000_000).1;
    assert_eq!(measure("casino", &spec, &rolls, Kind::Dense.tolerances()), 0);
}

#[test]
fn every_kind_of_chain_holds_its_accuracy_for_a_million_steps() {
    let mut rng = Rng::with_seed(2);
    for kind in KINDS {
        let spec = Spec::random(&mut rng, kind, 4, 6);
        measure(
            &format!("{kind:?}"),
            &spec,
            &spec.sample(&mut rng, 1_000_000).1,
            kind.tolerances(),
        );
    }
}

#[test]
fn constant_input_whose_rounding_never_averages_out_does_not_drift() {
    let spec =
        Spec::new(&[0.3, 0.7], &[0.9998, 0.0002, 0.0003, 0.9997], &[0.9997, 0.0003, 0.4, 0.6]);
    measure("constant", &spec, &vec![0; 1_000_000], Kind::Sticky.tolerances());
}

fn zeros_then_ones(zeros: usize, ones: usize) -> Vec<u8> {
    [vec![0; zeros], vec![1; ones]].concat()
}

#[test]
fn a_state_that_trails_by_879_nats_revives() {
    let (spec, symbols) = (Spec::unmixed(), zeros_then_ones(400, 800));
    assert_eq!(measure("revived", &spec, &symbols, Kind::Sparse.tolerances()), 0);
    assert!((log_likelihood(&spec.build(), &symbols[..]).unwrap() + 1006.0156).abs() < 2e-4);
}

#[test]
fn a_state_that_trails_by_far_more_is_not_lost() {
    for zeros in [10_000, 1_000_000] {
        let name = format!("trailing by {:.0} nats", zeros as f64 * 9_f64.ln());
        let (spec, symbols) = (Spec::unmixed(), &zeros_then_ones(zeros, 2 * zeros)[..]);
        assert_eq!(measure(&name, &spec, symbols, (1e-6, 1e-5)), 0);
        let likelihood = log_likelihood(&spec.build(), symbols).unwrap();
        assert!(score_error(likelihood, Reference::new(&spec, symbols).log_likelihood(), 1) < 1e-6);
    }
}

#[test]
fn a_close_race_is_judged_rightly_after_one_state_trailed_by_thousands() {
    let (spec, symbols) = (Spec::unmixed(), &zeros_then_ones(2000, 2001)[..]);
    let gamma = posteriors(&spec.build(), symbols).unwrap().0;
    assert!(greatest_difference(&gamma, &Reference::new(&spec, symbols).posteriors()) < 1e-5);
    assert!((gamma[0] - 0.1).abs() < 1e-4);
}
