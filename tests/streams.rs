//! The filter and the online decoder, against the batch calls and against their promises.

mod common;

use common::hard::{self, HARD};
use common::reference::{LONGEST_DETOUR, Reference};
use common::*;
use fastrand::Rng;
use uhmm::raw::{DecoderView, FilterView, Model, Scores, sizes};
use uhmm::{Decision, Decoder, Error, Filter, Gaussians, Hmm, MISSING, Tables, ring_rows};

fn filter(states: usize) -> FilterView<'static> {
    FilterView::new(states, vec![f32::NAN; 5 * states].leak()).unwrap()
}

fn decoder(model: &Model<'static>, lag: usize) -> DecoderView<'static> {
    let states = model.logs.states();
    let bytes = vec![0xFF; states + sizes::ring_bytes(states, lag)].leak();
    DecoderView::new(model.logs, lag, vec![f32::NAN; 6 * states].leak(), bytes).unwrap()
}

fn push_scores(decoder: &mut DecoderView, row: &[f32], decided: impl FnMut(Decision)) {
    decoder.push(&Scores::<0>::new(row.len()), row, decided).unwrap();
}

/// Pushes everything into a filter, checks it at each step, and returns what it did not refuse.
fn check_filter(spec: &Spec, kind: Kind, sequence: impl Sequence) -> Vec<usize> {
    let (model, states) = (spec.build(), spec.states());
    let (mut filter, emission) = (filter(states), sequence.emission(model.symbols));
    let (mut accepted, mut beliefs, mut latest) = (Vec::new(), Vec::new(), Vec::new());
    let mut belief = vec![0.0; states];
    filter.belief(&model.chain, &mut belief).unwrap();
    assert_eq!(
        (&belief, filter.log_likelihood(), filter.latest_log_likelihood()),
        (&spec.start, 0.0, 0.0)
    );
    for (t, input) in sequence.inputs().enumerate() {
        let before = (belief.clone(), filter.log_likelihood(), filter.latest_log_likelihood());
        let result = filter.push((&model.chain, &emission), input);
        filter.belief(&model.chain, &mut belief).unwrap();
        if result.is_ok() {
            accepted.push(t);
            beliefs.extend(&belief);
            latest.push(filter.latest_log_likelihood());
        } else {
            assert_eq!(result, Err(Error::Impossible));
            assert_eq!(
                (belief.clone(), filter.log_likelihood(), filter.latest_log_likelihood()),
                before
            );
        }
    }
    if accepted.len() == sequence.steps() {
        assert_eq!(log_likelihood(&model, sequence), Ok(filter.log_likelihood()));
    } else {
        assert_eq!(log_likelihood(&model, sequence), Ok(f32::NEG_INFINITY));
    }
    let (expected_beliefs, expected_latest) =
        Reference::new(spec, sequence).only(&accepted).forward();
    let expected_beliefs: Vec<f64> = expected_beliefs.iter().map(|log| log.exp()).collect();
    assert!(greatest_difference(&beliefs, &expected_beliefs) <= kind.tolerances().1);
    assert!(
        worst(
            latest.iter().zip(expected_latest).map(|(&ours, theirs)| score_error(ours, theirs, 1))
        ) <= kind.tolerances().1
    );
    accepted
}

#[derive(Default)]
struct Seen {
    unforced_runs: usize,
    forced: usize,
    breaks: usize,
}

/// Checks a decoder's every promise, on observations of which the filter took those in `accepted`.
fn check_decoder(
    spec: &Spec,
    sequence: impl Sequence,
    accepted: &[usize],
    lag: usize,
    flush_at: usize,
    seen: &mut Seen,
) {
    let (model, reference) = (spec.build(), Reference::new(spec, sequence).only(accepted));
    let (mut decoder, emission) = (decoder(&model, lag), sequence.emission(model.symbols));
    // Each decision, with how many observations had been taken in by then.
    let (mut decisions, mut taken): (Vec<(Decision, usize)>, usize) = (Vec::new(), 0);
    let mut flushed = 0..0;
    for (t, input) in sequence.inputs().enumerate() {
        let (best, count) = (decoder.best(), decisions.len());
        let result =
            decoder.push(&emission, input, |decision| decisions.push((decision, taken + 1)));
        assert_eq!(result.is_ok(), accepted.contains(&t), "it refuses what the filter does");
        taken += usize::from(result.is_ok());
        assert!(result.is_ok() || (decoder.best() == best && decisions.len() == count));
        assert!(decisions.len() <= taken && taken - decisions.len() <= lag);
        assert!(
            decisions[count..]
                .iter()
                .enumerate()
                .all(|(i, (d, _))| !d.forced || (i == 0 && taken - count > lag))
        );
        if t == flush_at {
            flushed = decisions.len()..taken;
            decoder.flush(|decision| decisions.push((decision, taken)));
        }
    }
    decoder.flush(|decision| decisions.push((decision, taken)));
    assert_eq!(decisions.len(), accepted.len());

    for (t, &(decision, known)) in decisions.iter().enumerate() {
        let last = t.checked_sub(1).map(|t| usize::from(decisions[t].0.state));
        let state = usize::from(decision.state);
        assert!(reference.scores[t * spec.states() + state].is_finite());
        if decision.after_break {
            let known = reference.clone().only(&Vec::from_iter(0..known));
            let (apart, best) = (known.best_out_of_reach(last.unwrap(), t), known.viterbi().1);
            assert!(decision.forced && score_error(apart, best, 1) < 1e-6, "a needless break");
        } else {
            assert!(
                last.map_or(spec.start[state], |last| spec.transition
                    [last * spec.states() + state])
                    > 0.0
            );
        }
    }

    let forced = decisions.iter().filter(|(decision, _)| decision.forced).count();
    if let Ok((path, score)) = viterbi(&model, sequence) {
        assert_eq!(decoder.best(), Some((*path.last().unwrap(), score)));
        for (t, (&(decision, _), state)) in decisions.iter().zip(path).enumerate() {
            assert!(decision.state == state || decision.forced || flushed.contains(&t), "step {t}");
        }
        seen.unforced_runs += usize::from(forced == 0);
    }
    seen.forced += forced;
    seen.breaks += decisions.iter().filter(|(decision, _)| decision.after_break).count();
}

#[test]
fn streams_keep_their_promises_at_every_lag() {
    let (mut rng, mut seen) = (Rng::with_seed(1), Seen::default());
    for round in 0..900 {
        let kind = KINDS[round % KINDS.len()];
        let states = if round % 101 == 100 { [129, 256][round % 2] } else { rng.usize(1..12) };
        let (symbols, steps) = (rng.usize(1..6), if states > 12 { 30 } else { rng.usize(1..300) });
        let mut spec = Spec::random(&mut rng, kind, states, symbols);
        if matches!(kind, Kind::LeftToRight | Kind::Cycle) && rng.bool() {
            spec.emission = Spec::random(&mut rng, Kind::Sparse, states, symbols).emission;
        }
        let (symbols, scores) = (
            spec.any_symbols(&mut rng, steps),
            spec.any_scores(&mut rng, steps, [1.0, 20.0][round / 6 % 2]),
        );
        let (symbols, scores) = (&symbols[..], ScoreRows::new(&scores, states));
        let accepted = [check_filter(&spec, kind, symbols), check_filter(&spec, kind, scores)];
        for lag in (1..=9).chain([rng.usize(10..70), 300]) {
            let flush_at = rng.usize(..4 * steps);
            check_decoder(&spec, symbols, &accepted[0], lag, flush_at, &mut seen);
            check_decoder(&spec, scores, &accepted[1], lag, flush_at, &mut seen);
        }
    }
    assert!(seen.unforced_runs > 1000 && seen.forced > 1000 && seen.breaks > 100);
}

#[test]
fn streams_keep_their_promises_on_input_at_the_edge_of_the_guards() {
    let (mut rng, mut seen) = (Rng::with_seed(5), Seen::default());
    for states in (2..=10).chain([13, 16, 17, 33]) {
        for chain in HARD.repeat(4) {
            let (spec, steps) = (chain.spec(&mut rng, states, 4), rng.usize(2..150));
            let symbols = &Vec::from_iter((0..steps).map(|_| rng.u8(..4)))[..];
            let scores = hard::scores(&mut rng, &spec, steps);
            let (scores, all) = (ScoreRows::new(&scores, states), Vec::from_iter(0..steps));
            assert_eq!(check_filter(&spec, chain.kind(), symbols), all);
            assert_eq!(check_filter(&spec, chain.kind(), scores), all);
            for lag in [1, rng.usize(2..40), steps] {
                check_decoder(&spec, symbols, &all, lag, steps, &mut seen);
                check_decoder(&spec, scores, &all, lag, steps, &mut seen);
            }
        }
    }
    assert!(seen.unforced_runs > 600 && seen.forced > 1000 && seen.breaks > 100);
}

#[test]
fn a_state_is_given_out_as_soon_as_the_survivors_agree() {
    let mut rng = Rng::with_seed(2);
    for kind in [Kind::Dense, Kind::Sticky, Kind::Sparse, Kind::Cycle].repeat(20) {
        let states = rng.usize(1..7);
        let spec = Spec::random(&mut rng, kind, states, 0);
        let (model, scores) =
            (spec.build(), (0..60 * states).map(|_| 8.0 * rng.f32()).collect::<Vec<_>>());
        let (mut decoder, mut given) = (decoder(&model, 60), 0);
        for steps in 1..=60 {
            push_scores(&mut decoder, &scores[(steps - 1) * states..][..states], |_| given += 1);
            // The survivor that ends in a state is the best path when the others are ruled out.
            let survivor = |end: usize| {
                let mut scores = scores[..steps * states].to_vec();
                (0..states)
                    .filter(|&k| k != end)
                    .for_each(|k| scores[(steps - 1) * states + k] = f32::NEG_INFINITY);
                viterbi(&model, ScoreRows::new(&scores, states)).ok()
            };
            let survivors: Vec<_> = (0..states).filter_map(survivor).collect();
            let agreed = (0..steps)
                .take_while(|&t| survivors.iter().all(|path| path.0[t] == survivors[0].0[t]));
            assert_eq!(given, agreed.count());
        }
    }
}

/// How many steps a way from `state` at step `t` takes to meet the `best` path, if it ever does.
fn way_back(reference: &Reference, best: &[u8], t: usize, state: usize) -> Option<usize> {
    let mut reached = vec![state];
    (t..best.len()).position(|step| {
        if step > t {
            reached = reference.successors(&reached, step);
        }
        reached.contains(&best[step].into())
    })
}

/// Decodes random scores. Returns each decision, with the best path at the time that it was made.
fn decode_with_hindsight(
    rng: &mut Rng,
    kind: Kind,
    lag: usize,
) -> (Reference, Vec<(Decision, Vec<u8>)>) {
    let (states, steps) = (rng.usize(3..14), 80);
    let mut spec = Spec::random(rng, kind, states, 0);
    spec.start = normalised(vec![1.0; states]);
    let (model, mut scores) = (spec.build(), spec.any_scores(rng, steps, 20.0));
    let (mut decoder, mut decisions) = (decoder(&model, lag), Vec::new());
    for first in (0..scores.len()).step_by(states) {
        // A spike can overturn the best path far back.
        scores[first + rng.usize(..states)] += if rng.u8(..20) == 0 { 300.0 } else { 0.0 };
        let known = &scores[..first + states];
        let Ok((best, _)) = viterbi(&model, ScoreRows::new(known, states)) else { break };
        let mut keep = |decision| decisions.push((decision, best.clone()));
        push_scores(&mut decoder, &known[first..], &mut keep);
        if known.len() == steps * states {
            decoder.flush(keep);
        }
    }
    (Reference::new(&spec, ScoreRows::new(&scores, states)), decisions)
}

#[test]
fn after_a_wrong_guess_the_path_takes_the_shortest_way_back_or_breaks() {
    let (mut rng, mut detours, mut breaks) = (Rng::with_seed(4), 0, 0);
    for kind in [Kind::Sparse, Kind::Cycle, Kind::LeftToRight].repeat(150) {
        let lag = rng.usize(1..12);
        let (reference, decisions) = decode_with_hindsight(&mut rng, kind, lag);
        for (t, (decision, best)) in decisions.iter().enumerate().skip(1) {
            let way =
                |state| way_back(&reference, best, t, state).filter(|&way| way < LONGEST_DETOUR);
            let next = reference.successors(&[decisions[t - 1].0.state.into()], t);
            let shortest = next.into_iter().filter_map(way).min();
            assert_eq!(decision.after_break, shortest.is_none());
            assert_eq!(way(decision.state.into()), shortest.or(Some(0)));
            detours += usize::from(shortest > Some(0));
            breaks += usize::from(decision.after_break);
        }
    }
    assert!(detours > 100 && breaks > 100, "{detours} {breaks}");
}

#[test]
fn a_detour_is_taken_only_if_it_meets_the_best_path_within_eight_steps() {
    for (states, way) in [(9, [2, 3, 4, 5, 6, 7, 8, 0]), (10, [0; 8])] {
        let mut spec = Spec::random(&mut Rng::with_seed(6), Kind::Cycle, states, 0);
        spec.start = normalised((0..states).map(|k| f64::from(k < 2)));
        let (mut decoder, mut path) = (decoder(&spec.build(), 20), Vec::new());
        // State 1 leads at first, until the best path turns out to have stayed in state 0.
        for t in 0..60 {
            let mut row = vec![-1e4; states];
            row[..2].copy_from_slice(&if t < 40 { [-5.0, 0.0] } else { [0.0, -1e4] });
            push_scores(&mut decoder, &row, |decision| path.push(decision));
        }
        let breaks = path.iter().filter(|decision| decision.after_break).count();
        let path = Vec::from_iter(path.iter().map(|decision| decision.state));
        assert_eq!((&path[..20], &path[20..28], breaks), (&[1; 20][..], &way[..], states - 9));
    }
}

#[test]
fn the_output_rejoins_the_best_path_within_a_lag_of_its_settling() {
    let (mut rng, mut rejoined) = (Rng::with_seed(7), [0; KINDS.len()]);
    for round in 0..600 {
        let lag = rng.usize(1..12);
        let (_, decisions) = decode_with_hindsight(&mut rng, KINDS[round % KINDS.len()], lag);
        let Some((_, truth)) = decisions.last() else { continue };
        // How many decisions in a row had the final path before them, as far as a detour looks.
        let (reach, mut settled, mut astray) = (LONGEST_DETOUR.min(lag + 1), 0, false);
        for (t, (decision, best)) in decisions.iter().enumerate() {
            let agrees = best[t..].iter().zip(&truth[t..]).take(reach).all(|(a, b)| a == b);
            settled = if agrees { settled + 1 } else { 0 };
            astray |= decision.state != truth[t];
            if settled >= reach {
                assert_eq!(decision.state, truth[t], "round {round}, step {t}");
                rejoined[round % KINDS.len()] += usize::from(std::mem::take(&mut astray));
            }
        }
    }
    assert!(rejoined.iter().all(|&count| count > 5), "{rejoined:?}");
}

#[test]
fn one_spike_does_not_leave_a_healthy_machine_worn_for_good() {
    const LAG: usize = 16;
    let transition = [[0.999, 0.001, 0.0], [0.0, 0.999, 0.001], [0.0, 0.0, 1.0]];
    let hmm = Hmm::new(&Tables { start: [1.0, 0.0, 0.0], transition, emission: [[]; 3] }).unwrap();
    let gaussians = Gaussians::new(&[[0.0], [1.0], [50.0]], &[[0.25], [1.0], [1.0]]).unwrap();
    let (mut decoder, mut rng) =
        (Decoder::<3, 0, { ring_rows(LAG) }>::new(&hmm), Rng::with_seed(8));
    let (mut path, mut turned) = (Vec::new(), 0);
    for t in 0..5000 {
        let reading = [if t == 100 { 8.0 } else { rng.f32() - 0.5 }];
        decoder.push_reading(&gaussians, &reading, |decision| path.push(decision)).unwrap();
        if decoder.best().unwrap().0 != 0 {
            turned = t + 1;
        }
    }
    decoder.flush(|decision| path.push(decision));
    assert!((100 + 2 * LAG..300).contains(&turned), "the spike outlasts the lag, until {turned}");
    let worn = Vec::from_iter((0..5000).filter(|&t| path[t].state != 0));
    assert_eq!(worn, Vec::from_iter(100..turned - LAG));
    assert!((0..5000).all(|t| path[t].after_break == (t == turned - LAG)));
}

#[test]
fn a_refusal_straight_after_training_leaves_the_filter_as_it_was() {
    let before = Spec::new(&[0.5; 2], &[0.9, 0.1, 0.1, 0.9], &[0.9, 0.1, 0.2, 0.8]).build();
    // One step of this costs more than any vector has in hand.
    let after = Spec::new(&[0.5; 2], &[1.0, 1e-37, 1e-37, 1.0], &[1.0, 0.0, 1.0, 0.0]).build();
    for steps in 1..40 {
        let (mut filter, mut beliefs) = (filter(2), [[0.0; 2]; 2]);
        (0..steps).for_each(|t| filter.push((&before.chain, &before.symbols), t % 2).unwrap());
        filter.belief(&before.chain, &mut beliefs[0]).unwrap();
        assert_eq!(filter.push((&after.chain, &after.symbols), 1), Err(Error::Impossible));
        filter.belief(&after.chain, &mut beliefs[1]).unwrap();
        assert_eq!(beliefs[0], beliefs[1]);
    }
}

#[test]
fn a_short_lag_does_not_trap_the_decoder_in_a_sticky_state() {
    let hmm = Hmm::<2, 6>::new(&Spec::casino().tables()).unwrap();
    let (mut decoder, mut last) = (Decoder::<2, 6, { ring_rows(1) }>::new(&hmm), 9);
    for (roll, die) in [(0, 0), (5, 1), (1, 0)] {
        (0..12).for_each(|_| decoder.push(roll, |decision| last = decision.state).unwrap());
        assert_eq!(last, die);
    }
}

#[test]
fn typed_streams_match_the_batch_calls_and_reset() {
    let mut rng = Rng::with_seed(3);
    for kind in KINDS {
        let spec = Spec::random(&mut rng, kind, 8, 5);
        let (hmm, symbols) =
            (Hmm::<8, 5>::new(&spec.tables()).unwrap(), spec.sample(&mut rng, 64).1);
        let (mut filter, mut decoder) =
            (Filter::new(&hmm), Decoder::<8, 5, { ring_rows(64) }>::new(&hmm));
        for _ in 0..2 {
            assert_eq!(
                (decoder.best(), filter.steps(), filter.belief()),
                (None, 0, hmm.probabilities().start)
            );
            let mut path = Vec::new();
            for &symbol in &symbols {
                assert_eq!(filter.push(5), Err(Error::Symbol { position: 0 }));
                assert_eq!(
                    decoder.push([f32::NAN; 8], |_| unreachable!()),
                    Err(Error::Score { position: 0 })
                );
                filter.push(symbol).unwrap();
                decoder.push(symbol, |decision| path.push(decision.state)).unwrap();
            }
            decoder.flush(|decision| path.push(decision.state));
            let earlier = hmm.log_likelihood(&symbols[..63]).unwrap();
            assert!(
                (filter.log_likelihood() - earlier - filter.latest_log_likelihood()).abs() < 1e-4
            );
            assert_eq!(hmm.log_likelihood(&symbols), Ok(filter.log_likelihood()));
            assert_eq!(viterbi(&spec.build(), &symbols[..]), Ok((path, decoder.best().unwrap().1)));
            decoder.push(MISSING, |_| {}).unwrap();
            filter.reset();
            decoder.reset();
        }
    }
}

#[test]
fn eight_states_with_a_lag_of_64_fit_in_768_bytes() {
    type Small<'m> = Decoder<'m, 8, 16, { ring_rows(64) }>;
    assert_eq!((Small::LAG, Decoder::<8, 16, { ring_rows(9) }>::LAG), (64, 9));
    assert!(size_of::<Small>() <= 768);
}

#[test]
fn a_filter_holds_its_accuracy_for_ten_million_steps() {
    let spec = Spec::casino();
    let (hmm, rolls) = (
        Hmm::<2, 6>::new(&spec.tables()).unwrap(),
        spec.sample(&mut Rng::with_seed(4), 10_000_000).1,
    );
    let mut filter = Filter::new(&hmm);
    rolls.iter().for_each(|&roll| filter.push(roll).unwrap());
    let (beliefs, latest) = Reference::new(&spec, &rolls[..]).forward();
    assert!(score_error(filter.log_likelihood(), latest.iter().sum(), rolls.len()) < 1e-6);
    assert!((f64::from(filter.latest_log_likelihood()) - latest.last().unwrap()).abs() < 1e-6);
    assert!((f64::from(filter.belief()[1]) - beliefs.last().unwrap().exp()).abs() < 1e-6);
}
