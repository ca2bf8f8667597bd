//! Fixed point against f64. Run with `--nocapture` for the figures in docs/numerics.md.

mod common;

use common::reference::Reference;
use common::streams::{AnyDecoder, AnyFilter};
use common::*;
use fastrand::Rng;
use uhmm::fixed::{FixedDecoder, FixedFilter, FixedHmm, IMPOSSIBLE, IMPOSSIBLE_SCORE, ONE};
use uhmm::raw::Room;
use uhmm::{Error, Hmm, Tables, ring_rows};

fn nats(fixed: i64) -> f64 {
    if fixed == IMPOSSIBLE { f64::NEG_INFINITY } else { fixed as f64 / f64::from(ONE) }
}

/// The greatest error a step, of the likelihood, of Viterbi's score and of its path's true score.
fn error(spec: &Spec, sequence: impl Sequence<i32>, reference: &Reference) -> f64 {
    let (model, steps) = (spec.build_fixed(), sequence.steps());
    let likelihood = nats(log_likelihood(&model, sequence).unwrap());
    let (expected, decoded) = (reference.log_likelihood(), viterbi(&model, sequence));
    if expected == f64::NEG_INFINITY {
        assert_eq!((likelihood, decoded), (expected, Err(Error::Impossible)));
        return 0.0;
    }
    let ((path, score), best) = (decoded.unwrap(), reference.viterbi().1);
    worst(
        [likelihood - expected, nats(score) - best, reference.joint(&path) - best]
            .map(|error| error.abs() / steps as f64),
    )
}

#[test]
fn symbols_and_scores_are_within_a_thousandth_of_a_nat_a_step() {
    let (mut rng, mut greatest) = (Rng::with_seed(1), 0.0);
    for states in (1..=18).chain([33, 256]) {
        for kind in KINDS.repeat(if states <= 18 { 5 } else { 1 }) {
            let (spec, steps) =
                (Spec::random(&mut rng, kind, states, 6), rng.usize(1..30 + 300 / states));
            let symbols = &spec.any_symbols(&mut rng, steps)[..];
            let scores: Vec<f32> = spec
                .any_scores(&mut rng, steps, 40.0)
                .iter()
                .map(|score| (score * 64.0).round() / 64.0)
                .collect();
            // The cast takes −∞ to the impossible score.
            let fixed: Vec<i32> = scores.iter().map(|score| (score * ONE as f32) as i32).collect();
            let by_scores = Reference::new(&spec, ScoreRows::new(&scores, states));
            let errors = [
                error(&spec, symbols, &Reference::new(&spec, symbols)),
                error(&spec, ScoreRows::new(&fixed, states), &by_scores),
            ];
            greatest = worst([greatest, errors[0], errors[1]]);
        }
    }
    println!("short input: {greatest:.0e} nat a step");
    assert!(greatest < 0.001);
}

#[test]
fn bands_that_mix_are_too_and_their_streams_agree() {
    let mut rng = Rng::with_seed(5);
    for (states, (floor, _)) in (16..=40).flat_map(|states| FLOORS.map(|floor| (states, floor))) {
        let (spec, steps) = (Spec::band(&mut rng, states, 5, floor), rng.usize(2..200));
        let symbols = &spec.any_symbols(&mut rng, steps)[..];
        assert!(error(&spec, symbols, &Reference::new(&spec, symbols)) < 0.001);
        let fixed = Vec::from_iter(
            hard::scores(&mut rng, &spec, steps).iter().map(|score| (score * ONE as f32) as i32),
        );
        let scores = Vec::from_iter(fixed.iter().map(|&score| score as f32 / ONE as f32));
        let (fixed, reference) = (
            ScoreRows::new(&fixed, states),
            Reference::new(&spec, ScoreRows::new(&scores, states)),
        );
        assert!(error(&spec, fixed, &reference) < 0.001);

        let (built, mut path) = (spec.build_fixed(), Vec::new());
        let (mut filter, mut decoder) =
            (AnyFilter::new(states, Room::Mixing), AnyDecoder::new(states, steps, Room::Mixing));
        let model = fixed.model(&built);
        for (row, expected) in fixed.inputs().zip(reference.forward().0.chunks(states)) {
            filter.push(&model, row).unwrap();
            decoder.push(&model, row, |decision| path.push(decision.state)).unwrap();
            let belief = filter.belief(&model.chain()).into_iter().map(|share| nats(share.into()));
            assert!(
                worst(belief.zip(expected).map(|(share, log)| (share - log.exp()).abs())) < 0.002
            );
        }
        decoder.flush(&model.chain(), |decision| path.push(decision.state));
        assert_eq!(path, viterbi(&built, fixed).unwrap().0);
    }
}

#[test]
fn long_input_and_a_revived_state_are_too() {
    let mut rng = Rng::with_seed(2);
    let mut cases = vec![
        (Spec::unmixed(), [vec![0; 400], vec![1; 800]].concat()),
        (Spec::unmixed(), [vec![0; 20_000], vec![1; 20_001]].concat()),
        (Spec::unmixed(), [vec![0; 1_000_000], vec![1; 2_000_000]].concat()),
        (Spec::casino(), Spec::casino().sample(&mut rng, 10_000_000).1),
    ];
    for kind in KINDS {
        let spec = Spec::random(&mut rng, kind, 5, 4);
        cases.push((spec.clone(), spec.sample(&mut rng, 200_000).1));
    }
    let greatest = worst(
        cases
            .iter()
            .map(|(spec, symbols)| error(spec, &symbols[..], &Reference::new(spec, &symbols[..]))),
    );
    println!("long input: {greatest:.0e} nat a step");
    assert!(greatest < 0.001);
}

#[test]
fn a_close_race_is_judged_rightly_after_a_lead_of_any_size() {
    let hmm = FixedHmm::<2, 2>::new(&Hmm::new(&Spec::unmixed().tables()).unwrap());
    for lead in [400, 20_000, 1_000_000] {
        let symbols = [vec![0; lead], vec![1; lead + 1]].concat();
        let (mut filter, mut path) = (FixedFilter::new(&hmm), vec![0; symbols.len()]);
        symbols.iter().for_each(|&symbol| filter.push(symbol).unwrap());
        assert!((nats(filter.belief()[1].into()) - 0.9).abs() < 0.002, "{lead}");
        hmm.viterbi(&symbols, &mut vec![[0; 2]; symbols.len()], &mut path[..]).unwrap();
        assert!(path.iter().all(|&state| state == 1), "{lead}");
    }
}

/// The tests are built with overflow checks, so a sum that wrapped would panic.
#[test]
fn scores_at_the_limits_of_i32_wrap_nothing_and_lose_no_state() {
    let mut rng = Rng::with_seed(3);
    let values = [i32::MAX, i32::MIN + 1, i32::MIN / 4, 0, -1, IMPOSSIBLE_SCORE];
    for round in 0..1500 {
        let spec = Spec::random(&mut rng, KINDS[round % KINDS.len()], 3, 2);
        let hmm = FixedHmm::<3, 2>::new(&Hmm::new(&spec.tables()).unwrap());
        let scores: Vec<[i32; 3]> = (0..30)
            .map(|_| [0; 3].map(|_| values[rng.usize(..values.len() - round / 6 % 2)]))
            .collect();
        let floats: Vec<[f32; 3]> = scores
            .iter()
            .map(|row| row.map(|s| if s == IMPOSSIBLE_SCORE { f32::NEG_INFINITY } else { 0.0 }))
            .collect();
        let (reference, mut path) = (Reference::new(&spec, ScoreRows::of(&floats)), [0; 30]);
        let possible = reference.log_likelihood().is_finite();
        assert_eq!(hmm.log_likelihood(&scores) != Ok(IMPOSSIBLE), possible);
        assert_eq!(
            hmm.viterbi(&scores, &mut [[0; 3]; 30], &mut path).is_ok()
                && reference.joint(&path).is_finite(),
            possible
        );

        let (mut filter, mut decoder) =
            (FixedFilter::new(&hmm), FixedDecoder::<3, 2, { ring_rows(2) }>::new(&hmm));
        for row in scores {
            assert_eq!(filter.push(row), decoder.push(row, |_| {}));
            (0..rng.u8(..12)).for_each(|_| assert_eq!(filter.push(1), decoder.push(1, |_| {})));
            assert!((filter.belief().iter().sum::<i32>() - ONE).abs() < 20);
        }
    }
}

#[test]
fn streams_match_the_batch_calls_and_f64() {
    let (mut rng, mut greatest) = (Rng::with_seed(4), 0.0);
    for kind in KINDS.repeat(10) {
        let spec = Spec::random(&mut rng, kind, 8, 5);
        let (hmm, symbols) = (
            FixedHmm::<8, 5>::new(&Hmm::new(&spec.tables()).unwrap()),
            spec.sample(&mut rng, 300).1,
        );
        let (mut filter, mut decoder) =
            (FixedFilter::new(&hmm), FixedDecoder::<8, 5, { ring_rows(300) }>::new(&hmm));
        let ((beliefs, latest), mut path) =
            (Reference::new(&spec, &symbols[..]).forward(), Vec::new());
        assert!(
            (0..8)
                .all(|k| (nats(filter.belief()[k].into()) - f64::from(spec.start[k])).abs() < 1e-4)
        );
        for (t, &symbol) in symbols.iter().enumerate() {
            assert_eq!(filter.push([IMPOSSIBLE_SCORE; 8]), Err(Error::Impossible));
            assert_eq!(filter.push(5), Err(Error::Symbol { position: 0 }));
            filter.push(symbol).unwrap();
            decoder.push(symbol, |decision| path.push(decision.state)).unwrap();
            let errors = filter
                .belief()
                .into_iter()
                .zip(&beliefs[8 * t..])
                .map(|(ours, log)| (nats(ours.into()) - log.exp()).abs());
            greatest = worst(errors.chain([greatest]));
            assert!((nats(filter.latest_log_likelihood()) - latest[t]).abs() < 0.001);
        }
        decoder.flush(|decision| path.push(decision.state));
        let mut expected = [0; 300];
        assert_eq!(
            hmm.viterbi(&symbols, &mut [[0; 8]; 300], &mut expected).ok(),
            decoder.best().map(|best| best.1)
        );
        assert_eq!(
            (&path[..], hmm.log_likelihood(&symbols)),
            (&expected[..], Ok(filter.log_likelihood()))
        );
        filter.reset();
        assert_eq!(filter.log_likelihood(), 0);
    }
    println!("beliefs: {greatest:.0e}");
    assert!(greatest < 0.002);
}

#[test]
fn a_static_model_is_converted_by_the_compiler_and_ties_go_to_the_lowest_state() {
    const HALF: f32 = -core::f32::consts::LN_2;
    static TIED: FixedHmm<2, 1> = match Hmm::from_tables(
        &Tables { start: [0.5; 2], transition: [[0.5; 2]; 2], emission: [[1.0]; 2] },
        &Tables { start: [HALF; 2], transition: [[HALF; 2]; 2], emission: [[0.0]; 2] },
    ) {
        Ok(hmm) => FixedHmm::new(&hmm),
        Err(_) => panic!(),
    };
    let mut path = [9; 3];
    assert_eq!(TIED.viterbi(&[0, uhmm::MISSING, 0], &mut [[0; 2]; 3], &mut path), Ok(-3 * 45_426));
    assert_eq!(
        (path, TIED.log_likelihood(&[0; 3]), TIED.log_likelihood::<u8>(&[])),
        ([0; 3], Ok(0), Ok(0))
    );
}

#[test]
fn ties_in_a_banded_chain_go_to_the_lowest_state() {
    let step =
        |i: usize| std::array::from_fn(|k| if k == i || k == (i + 1) % 16 { 0.5 } else { 0.0 });
    let tables =
        Tables { start: [0.0625; 16], transition: std::array::from_fn(step), emission: [[]; 16] };
    let (hmm, mut path) = (FixedHmm::new(&Hmm::new(&tables).unwrap()), [0; 3]);
    let last = std::array::from_fn(|k| i32::from(k == 5));
    hmm.viterbi(&[[0; 16], [0; 16], last], &mut [[0; 16]; 3], &mut path).unwrap();
    assert_eq!(path, [3, 4, 5]);
}
