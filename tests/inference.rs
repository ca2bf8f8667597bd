//! The batch algorithms against brute force and against f64, on seeded models.

mod common;

use common::hard::{self, HARD, Hard};
use common::reference::{Reference, log_sum};
use common::*;
use fastrand::Rng;
use uhmm::raw::{self, Shape, sizes};
use uhmm::{Error, Hmm};

/// Checks everything that the library computes for one sequence. Returns whether it is possible.
fn check(
    spec: &Spec,
    sequence: impl Sequence,
    (score_tolerance, posterior_tolerance): (f64, f64),
) -> bool {
    let (model, reference) = (spec.build(), Reference::new(spec, sequence));
    let (states, steps) = (spec.states(), sequence.steps());
    let close = |what, actual: f64, expected: f64| {
        let error = score_error(actual, expected, steps);
        assert!(
            error <= score_tolerance,
            "{what}: {actual} for {expected}, {states} states, {steps} steps"
        );
    };

    let likelihood = log_likelihood(&model, sequence).unwrap();
    close("likelihood", likelihood.into(), reference.log_likelihood());
    let mut log_beta = vec![f32::NAN; states * steps];
    let own = sequence.model(&model);
    work(sizes::backward_words(states), |work| {
        raw::log_backward(&own, sequence.inputs(), work, &mut log_beta)
    })
    .unwrap();
    for (&actual, expected) in log_beta.iter().zip(reference.backward(false)) {
        close("backward", actual.into(), expected);
    }
    if likelihood == f32::NEG_INFINITY {
        assert_eq!(viterbi(&model, sequence), Err(Error::Impossible));
        assert_eq!(posteriors(&model, sequence), Err(Error::Impossible));
        return false;
    }

    let (path, score) = viterbi(&model, sequence).unwrap();
    let best = reference.viterbi().1;
    close("Viterbi's score", score.into(), best);
    close("the true score of Viterbi's path", reference.joint(&path), best);
    close("joint", log_joint(&model, sequence, &path).unwrap().into(), reference.joint(&path));

    let (gamma, same_likelihood) = posteriors(&model, sequence).unwrap();
    assert_eq!(same_likelihood, likelihood);
    let error = greatest_difference(&gamma, &reference.posteriors());
    assert!(
        error <= posterior_tolerance,
        "posteriors are off by {error}: {states} states, {steps} steps"
    );

    let mut likeliest = vec![0; steps];
    work(sizes::posterior_decode_words(states, steps), |work| {
        raw::posterior_decode(&own, sequence.inputs(), work, &mut likeliest)
    })
    .unwrap();
    for (row, &state) in gamma.chunks(states).zip(&likeliest) {
        assert_eq!(row.iter().position(|p| row.iter().all(|q| p >= q)), Some(state.into()));
    }
    true
}

#[test]
fn short_sequences_match_the_sum_and_maximum_over_every_path() {
    let mut rng = Rng::with_seed(1);
    for round in 0..1200 {
        let kind = KINDS[round % KINDS.len()];
        let (states, symbols, steps) = (rng.usize(1..=4), rng.usize(1..=4), rng.usize(1..=6));
        let spec = Spec::random(&mut rng, kind, states, symbols);
        let (model, symbols) = (spec.build(), &spec.any_symbols(&mut rng, steps)[..]);
        let paths = Reference::new(&spec, symbols).enumerate();
        for (path, joint) in &paths {
            assert!(score_error(log_joint(&model, symbols, path).unwrap(), *joint, steps) < 1e-6);
        }
        let sum = log_sum(paths.iter().map(|path| path.1));
        assert!(score_error(log_likelihood(&model, symbols).unwrap(), sum, steps) < 1e-6);
        if sum.is_finite() {
            let best = paths.iter().map(|path| path.1).fold(f64::MIN, f64::max);
            let (path, score) = viterbi(&model, symbols).unwrap();
            assert!(score_error(score, best, steps) < 1e-6);
            assert!(
                score_error(paths.iter().find(|other| other.0 == path).unwrap().1, best, steps)
                    < 1e-6
            );

            let mut expected = vec![0.0; states * steps];
            for (path, joint) in &paths {
                path.iter().enumerate().for_each(|(t, &k)| {
                    expected[t * states + usize::from(k)] += (joint - sum).exp()
                });
            }
            assert!(greatest_difference(&posteriors(&model, symbols).unwrap().0, &expected) < 1e-6);
        }
    }
}

#[test]
fn symbols_match_f64_from_1_to_256_states() {
    let mut rng = Rng::with_seed(2);
    let (mut possible, mut impossible) = (0, 0);
    for states in (1..=20).chain([31, 32, 33, 47, 64, 100, 255, 256]) {
        for kind in KINDS {
            for _ in 0..if states <= 20 { 6 } else { 1 } {
                let (symbols, steps) = (
                    if rng.u8(..8) == 0 { 255 } else { rng.usize(1..12) },
                    rng.usize(1..40 + 1200 / states),
                );
                let spec = Spec::random(&mut rng, kind, states, symbols);
                let was_possible =
                    check(&spec, &spec.any_symbols(&mut rng, steps)[..], kind.tolerances());
                *(if was_possible { &mut possible } else { &mut impossible }) += 1;
            }
        }
    }
    assert!(possible > 500 && impossible > 10, "{possible} possible, {impossible} impossible");
}

#[test]
fn scores_of_any_size_match_f64() {
    let mut rng = Rng::with_seed(3);
    for states in (1..=10).chain([17, 40]) {
        for kind in KINDS {
            for scale in [0.1, 3.0, 30.0, 1e3, 1e6, 1e20] {
                let spec = Spec::random(&mut rng, kind, states, 0);
                let scores = spec.any_scores(&mut rng, 50, scale);
                // Positive and negative scores cancel in a total, but their rounding does not.
                let (score_tolerance, posterior_tolerance) = kind.tolerances();
                let scores: Vec<f32> = scores
                    .iter()
                    .map(|score| score - 0.3 * scale * f32::from(scale > 3.0))
                    .collect();
                check(
                    &spec,
                    ScoreRows::new(&scores, states),
                    (score_tolerance, posterior_tolerance),
                );
            }
        }
    }
}

#[test]
fn the_short_forms_match_f64_on_input_at_the_edge_of_their_guards() {
    let mut rng = Rng::with_seed(7);
    for states in (2..=10).chain([13, 16, 17, 33, 70]) {
        for chain in HARD.repeat(if states <= 17 { 8 } else { 2 }) {
            let (spec, steps) = (chain.spec(&mut rng, states, 4), rng.usize(2..150));
            let expected = match chain {
                Hard::NotQuiteMixing => (false, false),
                Hard::BarelyLeftToRight | Hard::NotQuiteLeftToRight => (false, true),
                _ => (true, false),
            };
            let Shape { mixes, is_left_to_right, .. } = spec.build().chain().shape();
            assert_eq!((mixes, is_left_to_right), expected, "{chain:?}, {states} states");
            let symbols = Vec::from_iter((0..steps).map(|_| rng.u8(..4)));
            let scores = hard::scores(&mut rng, &spec, steps);
            assert!(check(&spec, &symbols[..], chain.kind().tolerances()));
            assert!(check(&spec, ScoreRows::new(&scores, states), chain.kind().tolerances()));
        }
    }
}

#[test]
fn bands_that_mix_match_f64() {
    let mut rng = Rng::with_seed(9);
    for (states, (floor, kind)) in (16..=40).flat_map(|states| FLOORS.map(|floor| (states, floor)))
    {
        let (spec, steps) = (Spec::band(&mut rng, states, 5, floor), rng.usize(2..200));
        assert!(check(&spec, &spec.any_symbols(&mut rng, steps)[..], kind.tolerances()));
        for scores in [spec.any_scores(&mut rng, steps, 3.0), hard::scores(&mut rng, &spec, steps)]
        {
            assert!(check(&spec, ScoreRows::new(&scores, states), kind.tolerances()));
        }
    }
}

#[test]
fn a_large_part_that_scores_share_changes_no_decision() {
    let mut rng = Rng::with_seed(4);
    let spec = Spec::random(&mut rng, Kind::Dense, 5, 0);
    let model = spec.build();
    let small: Vec<f32> = (0..5 * 200).map(|_| rng.i8(-3..=3).into()).collect();
    let large: Vec<f32> = small.iter().map(|score| score - 1e7).collect();
    let [small, large] = [&small, &large].map(|scores| ScoreRows::new(scores, 5));
    assert!(check(&spec, large, Kind::Dense.tolerances()));
    let expected = Reference::new(&spec, small);
    assert!(
        score_error(expected.joint(&viterbi(&model, large).unwrap().0), expected.viterbi().1, 200)
            < 1e-7
    );
}

#[test]
fn a_vast_score_for_a_state_out_of_reach_changes_nothing() {
    let spec = Spec::new(&[0.5, 0.5, 0.0], &[0.7, 0.3, 0.0, 0.4, 0.6, 0.0, 0.2, 0.3, 0.5], &[]);
    let model = spec.build();
    let with = |third| {
        [[-1.0, -2.5, third], [-3.0, -1.0, third], [-0.5, -0.75, third], [-2.0, 0.5, third]]
    };
    let (plain, vast) = (with(0.0), with(f32::MAX));
    let (plain, vast) = (ScoreRows::of(&plain), ScoreRows::of(&vast));
    assert_eq!(log_likelihood(&model, vast), log_likelihood(&model, plain));
    assert_eq!(viterbi(&model, vast), viterbi(&model, plain));
    assert!(
        greatest_difference(
            &posteriors(&model, vast).unwrap().0,
            &Reference::new(&spec, plain).posteriors()
        ) < 1e-6
    );
}

#[test]
fn a_vast_score_for_a_state_that_still_trails_changes_nothing() {
    let spec = Spec::new(&[0.25, 0.25, 0.5], &[0.7, 0.3, 0.0, 0.4, 0.6, 0.0, 0.0, 0.0, 1.0], &[]);
    let scores = ScoreRows::of(&[[0.0, 0.0, -1e7], [-1.3, -2.6, 5e6], [-0.7, -0.1, 0.0]]);
    let (model, reference) = (spec.build(), Reference::new(&spec, scores));
    assert!(
        score_error(log_likelihood(&model, scores).unwrap(), reference.log_likelihood(), 3) < 1e-6
    );
    assert!(score_error(viterbi(&model, scores).unwrap().1, reference.viterbi().1, 3) < 1e-6);
}

#[test]
fn a_long_left_to_right_chain_cannot_be_skipped() {
    let spec = Spec::random(&mut Rng::with_seed(8), Kind::LeftToRight, 20, 0);
    for state in 0..20 {
        let only = std::array::from_fn::<_, 20, _>(|k| f32::from(k == state).ln());
        assert_eq!(viterbi(&spec.build(), ScoreRows::of(&[[0.0; 20], only])).is_ok(), state <= 2);
    }
}

#[test]
fn scores_at_the_limits_of_f32_give_no_nan_and_lose_no_state() {
    let mut rng = Rng::with_seed(5);
    let values = [f32::MIN, f32::MAX, -1e38, 1e30, 0.0, -0.0, -1e-45, -2.0, f32::NEG_INFINITY];
    for round in 0..3000 {
        let (states, steps) = (rng.usize(1..6), rng.usize(1..60));
        let spec = Spec::random(&mut rng, KINDS[round % KINDS.len()], states, 0);
        let scores: Vec<f32> =
            (0..states * steps).map(|_| values[rng.usize(..values.len() - round % 2)]).collect();
        let (model, scores) = (spec.build(), ScoreRows::new(&scores, states));
        let reference = Reference::new(&spec, scores);
        let possible = reference.log_likelihood().is_finite();
        let likelihood = log_likelihood(&model, scores).unwrap();
        assert!(if possible { likelihood.is_finite() } else { likelihood == f32::NEG_INFINITY });
        if possible {
            let (path, score) = viterbi(&model, scores).unwrap();
            assert!(score.is_finite() && reference.joint(&path).is_finite());
            for row in posteriors(&model, scores).unwrap().0.chunks(states) {
                assert!((row.iter().sum::<f32>() - 1.0).abs() < 1e-5, "{row:?}");
            }
        }
    }
}

fn compare_typed<const N: usize>(rng: &mut Rng) {
    const STEPS: usize = 300;
    let mut specs =
        Vec::from_iter(KINDS.repeat(4).into_iter().map(|kind| Spec::random(rng, kind, N, 5)));
    specs.extend(FLOORS.iter().filter(|_| N >= 16).map(|&(floor, _)| Spec::band(rng, N, 5, floor)));
    for spec in specs {
        let (model, hmm) = (spec.build(), Hmm::<N, 5>::new(&spec.tables()).unwrap());
        let symbols = &spec.any_symbols(rng, STEPS)[..];
        assert_eq!(hmm.log_likelihood(symbols), log_likelihood(&model, symbols));

        let mut path = [0; STEPS];
        let score = hmm.viterbi(symbols, &mut [[0; N]; STEPS], &mut path);
        assert_eq!(score.map(|score| (path.to_vec(), score)), viterbi(&model, symbols));

        let mut gamma = vec![[0.0; N]; STEPS];
        let score = hmm.posteriors(symbols, &mut [[0.0; N]; STEPS + 4], &mut gamma);
        assert_eq!(score.map(|score| (gamma.concat(), score)), posteriors(&model, symbols));
    }
}

#[test]
fn known_sizes_give_the_same_bits_as_run_time_sizes() {
    let rng = &mut Rng::with_seed(6);
    compare_typed::<1>(rng);
    compare_typed::<2>(rng);
    compare_typed::<3>(rng);
    compare_typed::<4>(rng);
    compare_typed::<7>(rng);
    compare_typed::<16>(rng);
    compare_typed::<37>(rng);
}

#[test]
fn posteriors_are_the_same_whether_predictions_are_kept_or_made_again() {
    let (start, transition) = ([0.5, 0.5], [[0.9, 0.1], [0.2, 0.8]]);
    let emission = [[0.7, 0.3], [0.4, 0.6]];
    let hmm = uhmm::Hmm::new(&uhmm::Tables { start, transition, emission }).unwrap();
    let mut rng = fastrand::Rng::with_seed(9);
    let symbols = Vec::from_iter((0..140_000).map(|_| rng.u8(..2)));
    let [long, short] = [symbols.len(), 1000].map(|len| {
        let mut work = vec![0_u32; uhmm::raw::sizes::posteriors_words(2, len)];
        let (work, mut gamma) = (uhmm::raw::Work::<2>::new(&mut work), vec![0.0; 2 * len]);
        uhmm::raw::posteriors(&hmm.view(), symbols[..len].iter().copied(), work, &mut gamma)
            .unwrap();
        gamma
    });
    assert!(long[..1600].iter().zip(short).all(|(a, b)| (a - b).abs() < 1e-6));
}
