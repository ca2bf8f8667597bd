//! The filter and the online decoder, against the batch calls and against their promises.

mod common;

use common::hard::{self, HARD};
use common::reference::{LONGEST_DETOUR, Reference, log_sum};
use common::streams::{AnyDecoder, AnyFilter};
use common::*;
use fastrand::Rng;
use uhmm::raw::{Arithmetic, ModelView, Room, Scores};
use uhmm::{Decision, Decoder, Error, Filter, Gaussians, Hmm, MISSING, Tables, ring_rows};

fn filter(states: usize) -> AnyFilter {
    AnyFilter::new(states, Room::Scored)
}

fn decoder(model: &ModelView, lag: usize) -> AnyDecoder {
    AnyDecoder::new(model.states(), lag, Room::Scored)
}

fn push_scores(
    decoder: &mut AnyDecoder,
    model: &ModelView,
    row: &[f32],
    decided: impl FnMut(Decision),
) {
    decoder.push(&model.with(Scores { states: row.len() }).unwrap(), row, decided).unwrap();
}

/// Pushes everything into a filter, checks it at each step, and returns what it did not refuse.
fn check_filter(spec: &Spec, kind: Kind, sequence: impl Sequence) -> Vec<usize> {
    let (model, states) = (spec.build(), spec.states());
    let (mut filter, own) = (filter(states), sequence.model(&model));
    let (mut accepted, mut beliefs, mut latest) = (Vec::new(), Vec::new(), Vec::new());
    let mut belief = filter.belief(&model.chain());
    assert_eq!(
        (&belief, filter.log_likelihood(), filter.latest_log_likelihood()),
        (&spec.start, 0.0, 0.0)
    );
    for (t, input) in sequence.inputs().enumerate() {
        let before = (belief.clone(), filter.log_likelihood(), filter.latest_log_likelihood());
        let result = filter.push(&own, input);
        belief = filter.belief(&model.chain());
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
    let (mut decoder, own) = (decoder(&model, lag), sequence.model(&model));
    // Each decision, with how many observations had been taken in by then.
    let (mut decisions, mut taken): (Vec<(Decision, usize)>, usize) = (Vec::new(), 0);
    let mut flushed = 0..0;
    for (t, input) in sequence.inputs().enumerate() {
        let (best, count) = (decoder.best::<f32>(), decisions.len());
        let result = decoder.push(&own, input, |decision| decisions.push((decision, taken + 1)));
        assert_eq!(result.is_ok(), accepted.contains(&t), "it refuses what the filter does");
        taken += usize::from(result.is_ok());
        assert!(result.is_ok() || (decoder.best::<f32>() == best && decisions.len() == count));
        assert!(decisions.len() <= taken && taken - decisions.len() <= lag);
        assert!(
            decisions[count..]
                .iter()
                .enumerate()
                .all(|(i, (d, _))| !d.forced || (i == 0 && taken - count > lag))
        );
        if t == flush_at {
            flushed = decisions.len()..taken;
            decoder.flush(&model.chain(), |decision| decisions.push((decision, taken)));
        }
    }
    decoder.flush(&model.chain(), |decision| decisions.push((decision, taken)));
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
        assert_eq!(decoder.best::<f32>(), Some((*path.last().unwrap(), score)));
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
fn streams_keep_their_promises_with_many_states_and_long_lags() {
    let (mut rng, mut seen) = (Rng::with_seed(9), Seen::default());
    for states in [16, 17, 18, 23, 32, 40] {
        let bands = FLOORS.map(|(floor, kind)| (Spec::band(&mut rng, states, 4, floor), kind));
        let others = [Kind::Sticky, Kind::Cycle, Kind::LeftToRight]
            .map(|kind| (Spec::random(&mut rng, kind, states, 4), kind));
        for (spec, kind) in bands.into_iter().chain(others) {
            // Weak evidence keeps the survivors apart for long.
            let (steps, scale) = (rng.usize(300..500), [0.3, 2.0][rng.usize(..2)]);
            let scores = Vec::from_iter((0..steps * states).map(|_| -scale * rng.f32()));
            let (scores, all) = (ScoreRows::new(&scores, states), Vec::from_iter(0..steps));
            assert_eq!(check_filter(&spec, kind, scores), all);
            for lag in [rng.usize(1..9), rng.usize(9..40), rng.usize(40..200), steps] {
                check_decoder(&spec, scores, &all, lag, rng.usize(..2 * steps), &mut seen);
            }
        }
    }
    assert!(seen.unforced_runs > 30 && seen.forced > 10_000);
}

/// Viterbi in Q16, where sums are exact. It keeps the whole of each survivor.
struct Survivors {
    transition: Vec<i64>,
    /// For each state, its survivor's score and path.
    each: Vec<(i64, Vec<u8>)>,
}

impl Survivors {
    fn new(spec: &Spec) -> Self {
        let (mut start, mut transition) = (spec.start.clone(), spec.transition.clone());
        let tables = uhmm::raw::TablesMut {
            start: &mut start,
            transition: &mut transition,
            emission: &mut [],
        };
        spec.build().logarithms(tables).unwrap();
        let fixed = |log: &f32| (log * 65_536.0 - 0.5) as i64;
        Self {
            transition: transition.iter().map(fixed).collect(),
            each: start.iter().map(|log| (fixed(log), Vec::new())).collect(),
        }
    }

    fn push(&mut self, scores: &[i32]) {
        let states = scores.len();
        let next = |(k, &score): (usize, &i32)| {
            let way =
                |i: usize| (self.each[i].0 + self.transition[i * states + k], &self.each[i].1);
            // The last of equals is the greatest, so in reverse a tie goes to the lowest.
            let (before, path) = match &self.each[k] {
                (start, path) if path.is_empty() => (*start, path),
                _ => (0..states).rev().map(way).max_by_key(|way| way.0).unwrap(),
            };
            (before + i64::from(score), [&path[..], &[k as u8]].concat())
        };
        self.each = scores.iter().enumerate().map(next).collect();
    }

    fn best(&self) -> &[u8] {
        &self.each.iter().rev().max_by_key(|own| own.0).unwrap().1
    }

    fn agree_at(&self, step: usize) -> bool {
        self.each.iter().all(|own| own.1[step] == self.each[0].1[step])
    }
}

#[test]
fn each_decision_is_the_best_paths_state_as_soon_as_it_is_agreed_or_overdue() {
    let (mut rng, mut longest_wait) = (Rng::with_seed(10), 0);
    for states in [2, 3, 9, 15, 16, 17, 24, 40] {
        for lag in (1..=18).chain([23, 24, 25, 31, 32, 33, 64, 100, 257]) {
            let spec = match states >= 16 && rng.bool() {
                true => Spec::band(&mut rng, states, 0, 1e-6),
                false => Spec::random(&mut rng, Kind::Sticky, states, 0),
            };
            let (model, mut survivors) =
                (spec.build_fixed().with(Scores { states }).unwrap(), Survivors::new(&spec));
            let (mut decoder, mut given, mut scale) =
                (AnyDecoder::new(states, lag, Room::Mixing), 0, 1 << 15);
            for taken in 1..=200 + 2 * lag {
                // Spells of weak evidence fill the ring, and strong evidence empties it.
                if rng.usize(..if scale > 1 << 17 { 4 } else { 20 + lag }) == 0 {
                    scale = 1 << rng.u8(13..22);
                }
                let (scores, mut decisions) =
                    (Vec::from_iter((0..states).map(|_| -rng.i32(0..scale))), Vec::new());
                decoder.push(&model, &scores, |decision| decisions.push(decision)).unwrap();
                survivors.push(&scores);
                let due = (given..taken)
                    .take_while(|&step| survivors.agree_at(step) || taken - step > lag);
                let decision = |step| Decision {
                    state: survivors.best()[step],
                    forced: !survivors.agree_at(step),
                    after_break: false,
                };
                assert_eq!(
                    decisions,
                    Vec::from_iter(due.map(decision)),
                    "{states} states, lag {lag}, push {taken}"
                );
                (given, longest_wait) =
                    (given + decisions.len(), longest_wait.max(decisions.len()));
            }
            let mut rest = Vec::new();
            decoder.flush(&model.chain(), |decision| rest.push(decision.state));
            assert_eq!(rest, survivors.best()[given..]);
        }
    }
    assert!(longest_wait > 100, "{longest_wait}");
}

#[test]
fn a_stream_with_room_only_for_mixing_refuses_a_left_to_right_chain() {
    let transition = [0.9, 0.1, 0.0, 0.0, 0.9, 0.1, 0.0, 0.0, 1.0];
    let spec = Spec::new(&[1.0, 0.0, 0.0], &transition, &[]);
    // The later states trail by far more than the mixing form keeps, and then come back.
    let scores = [[0.0; 3], [0.0, -100.0, -100.0], [0.0, -100.0, -100.0], [-400.0, -200.0, 0.0]];
    let model = ScoreRows::of(&scores).model(&spec.build());
    assert_eq!(AnyFilter::new(3, Room::Mixing).push(&model, &scores[0]), Err(Error::Size));
    assert_eq!(
        AnyDecoder::new(3, 4, Room::Mixing).push(&model, &scores[0], |_| unreachable!()),
        Err(Error::Size)
    );

    let mut filter = AnyFilter::new(3, Room::Wide);
    scores.iter().for_each(|row| filter.push(&model, row).unwrap());
    let expected = &Reference::new(&spec, ScoreRows::of(&scores)).posteriors()[9..];
    assert!(
        expected[2] > 0.99 && greatest_difference(&filter.belief(&model.chain()), expected) < 1e-6
    );
}

/// Follows symbols with a filter and two decoders, whose model changes at random between pushes.
fn check_changing<S: Arithmetic + Into<f64>>(
    rng: &mut Rng,
    build: fn(&Spec) -> ModelView<'static, S>,
    (one, tolerance): (f64, f64),
) {
    let (n, steps) = ([2, 3, 5, 9, 16, 20][rng.usize(..6)], 120);
    let mut specs = [Kind::Dense, Kind::Sticky, Kind::Sparse, Kind::Cycle, Kind::LeftToRight]
        .map(|kind| Spec::random(rng, kind, n, 4));
    specs[4].transition =
        (0..n).flat_map(|i| normalised((0..n).map(|k| f64::from(k == i || k == i + 1)))).collect();
    specs[2].emission = specs[0].emission.clone();
    if n >= 16 {
        specs[1] = Spec::band(rng, n, 4, 1e-5);
    }
    let (models, mut current) = (specs.each_ref().map(build), rng.usize(..5));
    let (mut filter, lags) = (AnyFilter::new(n, Room::Scored), [steps, rng.usize(1..12)]);
    let (mut decoders, mut paths) =
        (lags.map(|lag| AnyDecoder::new(n, lag, Room::Scored)), [Vec::new(), Vec::new()]);
    // For each step, ln a(i, k)·b(k, x), where the first has π for a.
    let mut moves: Vec<Vec<f64>> = Vec::new();
    let (mut alpha, mut delta) = (vec![-(n as f64).ln(); n], vec![0.0; n]);
    for t in 0..steps {
        current = if rng.u8(..5) == 0 { rng.usize(..5) } else { current };
        let (spec, model, symbol) = (&specs[current], &models[current], rng.usize(..4));
        let entering =
            |at: usize| f64::from(if t == 0 { spec.start[at % n] } else { spec.transition[at] });
        let logs = Vec::from_iter(
            (0..n * n)
                .map(|at| (entering(at) * f64::from(spec.emission[at % n * 4 + symbol])).ln()),
        );
        alpha = (0..n).map(|k| log_sum((0..n).map(|i| alpha[i] + logs[i * n + k]))).collect();
        delta = (0..n)
            .map(|k| (0..n).map(|i| delta[i] + logs[i * n + k]).fold(f64::NEG_INFINITY, f64::max))
            .collect();
        moves.push(logs);

        filter.push(model, symbol as u8).unwrap();
        for (decoder, path) in decoders.iter_mut().zip(&mut paths) {
            decoder.push(model, symbol as u8, |decision| path.push(decision)).unwrap();
        }
        let (likelihood, best) =
            (log_sum(alpha.iter().copied()), delta.iter().copied().fold(f64::MIN, f64::max));
        let belief = filter.belief(&model.chain()).into_iter().map(|share| share.into() / one);
        assert!(
            worst(belief.zip(&alpha).map(|(share, log)| (share - (log - likelihood).exp()).abs()))
                < 10.0 * tolerance,
            "step {t}"
        );
        assert!(
            score_error(S::nats(filter.log_likelihood()), likelihood, t + 1) < tolerance,
            "step {t}"
        );
        assert!(
            score_error(S::nats(decoders[0].best::<S>().unwrap().1), best, t + 1) < tolerance,
            "step {t}"
        );
    }
    for (decoder, path) in decoders.iter_mut().zip(&mut paths) {
        decoder.flush(&models[current].chain(), |decision| path.push(decision));
    }
    let [whole, hurried] = paths;
    let state = |t: usize| usize::from(whole[t].state);
    let joint: f64 = (0..steps).map(|t| moves[t][state(t.saturating_sub(1)) * n + state(t)]).sum();
    assert!(score_error(joint, delta.into_iter().fold(f64::MIN, f64::max), steps) < tolerance);
    assert_eq!((whole.len(), hurried.len()), (steps, steps));
    assert!(hurried.iter().zip(&whole).all(|(own, best)| own.forced || own.state == best.state));
}

#[test]
fn streams_follow_a_model_that_changes_from_mixing_to_wide_and_back() {
    let mut rng = Rng::with_seed(11);
    for _ in 0..150 {
        check_changing(&mut rng, Spec::build, (1.0, 1e-5));
        check_changing(&mut rng, Spec::build_fixed, (65_536.0, 2e-4));
    }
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
            push_scores(&mut decoder, &model, &scores[(steps - 1) * states..][..states], |_| {
                given += 1
            });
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
        push_scores(&mut decoder, &model, &known[first..], &mut keep);
        if known.len() == steps * states {
            decoder.flush(&model.chain(), keep);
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
        let model = spec.build();
        let (mut decoder, mut path) = (decoder(&model, 20), Vec::new());
        // State 1 leads at first, until the best path turns out to have stayed in state 0.
        for t in 0..60 {
            let mut row = vec![-1e4; states];
            row[..2].copy_from_slice(&if t < 40 { [-5.0, 0.0] } else { [0.0, -1e4] });
            push_scores(&mut decoder, &model, &row, |decision| path.push(decision));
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
        let mut filter = filter(2);
        (0..steps).for_each(|t| filter.push(&before, t % 2).unwrap());
        let belief = filter.belief(&before.chain());
        assert_eq!(filter.push(&after, 1), Err(Error::Impossible));
        assert_eq!(filter.belief(&after.chain()), belief);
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
