//! End probabilities, against every path.

mod common;

use common::paths::{STATES, SYMBOLS, Small, any_symbols, paths, small, with_any_end};
use common::{KINDS, Kind, Spec};
use fastrand::Rng;
use uhmm::fixed::{self, FixedHmm};
use uhmm::{Bank, Counts, Error, PerTable, Table, Training};

/// Many models and short inputs, each with its paths and their sum.
fn each_case(mut check: impl FnMut(&Small, &[u8], &[(Vec<u8>, f64)], f64)) {
    let (mut rng, mut impossible) = (Rng::with_seed(1), 0);
    for kind in KINDS.into_iter().filter(|&kind| kind != Kind::Extreme).cycle().take(600) {
        let (hmm, len) = (with_any_end(&mut rng, kind), rng.usize(1..=6));
        let symbols = any_symbols(&mut rng, len);
        let paths = paths(&hmm, &symbols);
        let sum: f64 = paths.iter().map(|path| path.1).sum();
        impossible += usize::from(sum == 0.0);
        check(&hmm, &symbols, &paths, sum);
    }
    assert!((20..300).contains(&impossible), "{impossible}");
}

#[track_caller]
fn assert_log(log: impl Into<f64>, probability: f64, tolerance: f64) {
    let (actual, expected) = (log.into(), probability.ln());
    assert!(
        actual == expected || (actual - expected).abs() < tolerance,
        "{actual} is not {expected}"
    );
}

#[test]
fn the_likelihood_the_joint_and_viterbi_count_the_end() {
    each_case(|hmm, symbols, paths, sum| {
        assert_log(hmm.log_likelihood(symbols).unwrap(), sum, 2e-5);
        for (path, probability) in paths.iter().step_by(7) {
            assert_log(hmm.log_joint(symbols, path).unwrap(), *probability, 2e-5);
        }
        let mut path = vec![0; symbols.len()];
        let result = hmm.viterbi(symbols, &mut [[0; STATES]; 6], &mut path[..]);
        if sum == 0.0 {
            return assert_eq!(result, Err(Error::Impossible));
        }
        let best = paths.iter().map(|path| path.1).fold(0.0, f64::max);
        assert_log(result.unwrap(), best, 2e-5);
        assert_log(hmm.log_joint(symbols, &path).unwrap(), best, 2e-5);
    });
}

#[test]
fn fixed_point_and_the_bank_count_the_end() {
    each_case(|hmm, symbols, paths, sum| {
        let (fixed, models) = (FixedHmm::new(hmm), [hmm.clone()]);
        let mut bank = Bank::new(&models);
        symbols.iter().for_each(|&symbol| bank.push(symbol).unwrap());
        let (likelihood, best) = (
            fixed.log_likelihood(symbols).unwrap(),
            fixed.viterbi(symbols, &mut [[0; STATES]; 6], &mut [0; 6][..]),
        );
        if sum == 0.0 {
            assert_eq!((likelihood, best), (fixed::IMPOSSIBLE, Err(Error::Impossible)));
            return assert_eq!(bank.pick(), Err(Error::Impossible));
        }
        let nats = |log: i64| log as f64 / f64::from(fixed::ONE);
        assert_log(nats(likelihood), sum, 1e-3);
        assert_log(nats(best.unwrap()), paths.iter().map(|path| path.1).fold(0.0, f64::max), 1e-3);
        assert_eq!(bank.pick().unwrap().log_likelihood, hmm.log_likelihood(symbols).unwrap());
    });
}

#[test]
fn posteriors_and_training_count_the_end() {
    let exact = Training { pseudocounts: PerTable::all(0.0), ..Training::DEFAULT };
    each_case(|hmm, symbols, paths, sum| {
        let (mut gamma, mut work) =
            ([[0.0; STATES]; 6], [[0.0; STATES]; Counts::<STATES, SYMBOLS>::work_rows(6)]);
        let result = hmm.posteriors(symbols, &mut work, &mut gamma);
        if sum == 0.0 {
            return assert_eq!(result, Err(Error::Impossible));
        }
        let share = |weight: &dyn Fn(&[u8]) -> usize| {
            paths.iter().map(|(path, p)| p * weight(path) as f64).sum::<f64>() / sum
        };
        let (mut counts, mut learnt) = (Counts::<STATES, SYMBOLS>::new(), hmm.clone());
        counts.add_expected(hmm, symbols, &mut work).unwrap();
        counts.commit(&exact, &mut learnt).unwrap();
        for (state, &end) in learnt.end().unwrap().iter().enumerate() {
            let at = |t: usize| share(&|path| (path[t] == state as u8).into());
            (0..symbols.len())
                .for_each(|t| assert!((f64::from(gamma[t][state]) - at(t)).abs() < 1e-5));
            assert!((f64::from(end) - at(symbols.len() - 1)).abs() < 1e-5);
            let moves = |to: &dyn Fn(u8) -> bool| {
                share(&|path| {
                    path.windows(2).filter(|pair| pair[0] == state as u8 && to(pair[1])).count()
                })
            };
            let (stays, all) = (moves(&|to| to == state as u8), moves(&|_| true));
            let stay = f64::from(learnt.probabilities().transition[state][state]);
            assert!(all < 1e-3 || (stay - stays / all).abs() < 1e-4);
        }
    });
}

#[test]
fn labelled_ends_are_counted_and_a_zero_stays() {
    let hmm = small(&Spec::random(&mut Rng::with_seed(2), Kind::Dense, STATES, SYMBOLS));
    let (mut plain, mut ending) = (hmm.clone(), hmm.with_end(&[0.0, 0.5, 0.5]).unwrap());
    let mut counts = Counts::<STATES, SYMBOLS>::new();
    [[0, 1], [1, 1], [2, 0]].iter().for_each(|path| counts.add_labelled(&[0, 0], path).unwrap());
    counts.step(2, 0).unwrap();
    (0..2).for_each(|_| counts.end_sequence());
    let training = Training { pseudocounts: PerTable::all(0.5), ..Training::DEFAULT };
    for hmm in [&mut plain, &mut ending] {
        counts.commit(&training, hmm).unwrap();
    }
    assert_eq!((plain.end(), ending.end()), (None, Some(&[0.0, 0.625, 0.375])));
    assert_eq!(plain.probabilities(), ending.probabilities());
    assert_eq!(plain.with_end(&[0.5; 3]), Err(Error::RowSum { table: Table::End, row: 0 }));
}

#[test]
fn the_only_state_that_can_end_may_trail_by_any_amount() {
    let hmm = small(&Spec::random(&mut Rng::with_seed(3), Kind::Dense, STATES, SYMBOLS));
    let (hmm, mut path) = (hmm.with_end(&[0.0, 0.0, 1.0]).unwrap(), [0; 2]);
    let (scores, near) = ([[0.0; 3], [0.0, 0.0, -5000.0]], [[0.0; 3]; 2]);
    let gap = hmm.log_likelihood(&near).unwrap() - hmm.log_likelihood(&scores).unwrap();
    assert!((gap - 5000.0).abs() < 0.01, "{gap}");
    assert!(
        hmm.viterbi(&scores, &mut [[0; STATES]; 2], &mut path).unwrap() < -5000.0 && path[1] == 2
    );
}
