//! The calls that change a model: a commit, and a fit.

use crate::accuracy::{Accuracy, assert_near};
use crate::call::Call;
use crate::common::reference::Reference;
use crate::counts::Counts;
use crate::draw::Draw;
use crate::emissions::{Gaussians, Readings};
use crate::model::{Model, rows};
use crate::observations::Observations;
use crate::ranges::{Range, UNBOUNDED, unpinned};
use crate::sizes::fit_bytes;
use crate::tally::{Tally, pooled};
use std::ptr::null_mut;
use uhmm::ffi::{model::*, status::*, training::*};

fn any_training(draw: &mut Draw, call: &Call) -> uhmm_training {
    let (defaults, prior) = (uhmm_training_defaults(), draw.among(&[0.1, 0.0, 3.0]));
    let fraction = draw.among(&[defaults.variance_fraction, 1e-4]);
    let training = uhmm_training {
        start_pseudocount: draw.float_or(prior),
        transition_pseudocount: draw.float_or(prior),
        emission_pseudocount: draw.float_or(prior),
        frozen: if draw.one_in(3) { draw.below(9) as u32 } else { 0 },
        variance_fraction: draw.float_or(fraction),
        least_variance: draw.float_or(defaults.least_variance),
        iterations: draw.among(&[3, 0, 1, 8]),
        tolerance: draw.float_or(defaults.tolerance),
    };
    let counts = [UHMM_TABLE_START, UHMM_TABLE_TRANSITION, UHMM_TABLE_EMISSION]
        .map(|table| pseudocount(&training, table));
    let valid =
        counts.iter().chain([&training.tolerance]).all(|value| (0.0..=1e30).contains(value))
            && training.frozen < 8
            && (0.0..=1.0).contains(&training.variance_fraction)
            && (training.least_variance == 0.0
                || (1e-36..=1.0 / 1e-36).contains(&training.least_variance));
    let is_zeroed = training.iterations == 0
        && [training.tolerance, training.least_variance, training.transition_pseudocount]
            == [0.0; 3];
    call.refuses(!valid || is_zeroed, UHMM_ERROR_SETTING);
    training
}

fn pseudocount(training: &uhmm_training, table: u32) -> f32 {
    match table {
        UHMM_TABLE_START => training.start_pseudocount,
        UHMM_TABLE_TRANSITION => training.transition_pseudocount,
        _ => training.emission_pseudocount,
    }
}

/// After a refusal, checks that nothing has changed. Otherwise reads what has.
fn settle(
    succeeded: bool,
    before: [Vec<u8>; 2],
    model: &mut Model,
    gaussians: &mut Gaussians,
) -> bool {
    if succeeded {
        model.read_back();
        gaussians.handle.is_ready().then(|| gaussians.read_back());
    } else {
        assert!(
            before == [model.handle.snapshot(), gaussians.handle.snapshot()],
            "a refusal changed the model"
        );
    }
    succeeded
}

pub fn commit(draw: &mut Draw, counts: &Counts, model: &mut Model, gaussians: &mut Gaussians) {
    let (call, (n, m, d)) = (Call::new(draw), counts.sizes);
    let (mut training, mut notes) = (any_training(draw, &call), vec![0xFF_u8; model.states()]);
    let with_gaussians = draw.one_in(16) == (d == 0);
    let fits =
        if with_gaussians { (gaussians.states, gaussians.features) == (n, d) } else { d == 0 };
    call.refuses(!fits || (n, m) != (model.states(), model.spec.symbols), UHMM_ERROR_SIZE);
    call.refuses(with_gaussians && !gaussians.handle.is_ready(), UHMM_ERROR_UNINITIALIZED);
    let (old, before) =
        (model.spec.clone(), [model.handle.snapshot(), gaussians.handle.snapshot()]);
    let old_gaussians =
        (gaussians.means.clone(), gaussians.variances.clone(), gaussians.ranges.clone());
    let succeeded = call!(
        call,
        uhmm_counts_commit(
            call.handle(&counts.handle),
            call.value(&mut training),
            call.handle(&model.handle),
            if with_gaussians { gaussians.handle.pointer() } else { null_mut() },
            notes.as_mut_ptr()
        )
    );
    if !settle(succeeded, before, model, gaussians) {
        return;
    }

    let tally = counts.tally();
    let mut forbidden = vec![false; n];
    for (((table, state), old), (_, new)) in rows(&old).zip(rows(&model.spec)) {
        let (noted, prior) =
            (notes[state] & table as u8 != 0, f64::from(pseudocount(&training, table)));
        if training.frozen & table != 0 {
            assert!(new == old && !noted);
            continue;
        }
        let count = |at: usize| match table {
            UHMM_TABLE_START => tally.start[at],
            UHMM_TABLE_TRANSITION => tally.transition[state * n + at],
            _ => tally.symbols[at * n + state],
        };
        let (allowed, zeros): (Vec<_>, Vec<_>) =
            (0..old.len()).partition(|&at| old[at] > 0.0 || table == UHMM_TABLE_EMISSION);
        for at in zeros {
            assert_eq!(new[at], 0.0);
            forbidden[if table == UHMM_TABLE_START { at } else { state }] |=
                count(at) as f32 >= 1e-6;
        }
        let data: f64 = allowed.iter().map(|&at| count(at)).sum();
        let enough = data / if prior == 0.0 { 1e-6 } else { 0.5 };
        assert!(if noted { new == old && enough < 1.0001 } else { enough > 0.9999 });
        for &at in allowed.iter().filter(|_| !noted) {
            let expected = (count(at) + prior) / (data + prior * allowed.len() as f64);
            assert_near(new[at], expected, 1e-6 * expected + 1.1e-37);
            assert_eq!(new[at] > 0.0, expected > 0.0);
        }
    }
    assert!(notes.iter().map(|note| note & UHMM_NOTE_FORBIDDEN != 0).eq(forbidden));
    if with_gaussians {
        check_gaussians(&tally, &training, &notes, old_gaussians, gaussians);
    }
}

fn check_gaussians(
    tally: &Tally,
    training: &uhmm_training,
    notes: &[u8],
    old: (Vec<f32>, Vec<f32>, Vec<Range>),
    new: &Gaussians,
) {
    let (d, frozen) = (new.features, training.frozen & UHMM_TABLE_EMISSION != 0);
    let is_learnt = |at: &usize| !frozen && tally.present[*at] as f32 >= 0.5;
    for (state, note) in notes.iter().enumerate() {
        let kept = !(state * d..(state + 1) * d).any(|at| is_learnt(&at));
        assert_eq!(note & UHMM_TABLE_EMISSION as u8 != 0, kept && !frozen);
    }
    for at in (0..new.means.len()).filter(|at| !is_learnt(at)) {
        assert_eq!((new.means[at], new.variances[at]), (old.0[at], old.1[at]));
    }
    for feature in 0..d {
        let learnt = (feature..new.means.len()).step_by(d).filter(is_learnt);
        let total: f64 = learnt.clone().map(|at| tally.present[at]).sum();
        if total == 0.0 {
            assert_eq!(new.ranges[feature], old.2[feature]);
            continue;
        }
        let [centre, overall] =
            pooled(learnt.clone().map(|at| (tally.present[at] / total, tally.moments[at])));
        // Below this, f32 may not tell the overall variance from 0.
        let is_clear = |mean: f64| overall == 0.0 || overall > 1e-36 + 1e-18 * mean * mean;
        for at in learnt {
            let [mean, variance] = tally.moments[at];
            let variance = variance + (f64::from(new.means[at]) - mean).powi(2);
            let guard = match tally.grains[feature].step() {
                Some(step) => step * step / 32.0,
                // These counts were stored without their steps.
                None if variance as f32 == 0.0 => 1e-4 * overall,
                None => 0.0,
            };
            let share = overall * f64::from(training.variance_fraction);
            let floor = if overall == 0.0 { 1e-3 } else { share.max(guard) };
            let floor = floor.max(match training.least_variance {
                0.0 => 1e-12 * overall.clamp(1e-12, 1.0),
                least => least.into(),
            });
            assert_near(new.means[at], mean, 1e-7 * mean.abs());
            if is_clear(mean) {
                assert_near(new.variances[at], variance.max(floor), 1e-4 * variance.max(floor));
                assert!(notes[at / d] & UHMM_NOTE_FLOORED != 0 || variance > 0.999 * floor);
            }
        }
        let is_constant = is_clear(centre).then_some(overall == 0.0);
        check_range(new, feature, unpinned(old.2[feature]), is_constant);
    }
}

/// A range widens to six deviations about each mean. Without one, a constant gets its own value.
fn check_range(new: &Gaussians, feature: usize, old: Range, is_constant: Option<bool>) {
    let (range, first) = (new.ranges[feature], new.means[feature]);
    let mut places = (feature..new.means.len()).step_by(new.features);
    if old == UNBOUNDED {
        let is_shared = places.all(|at| new.means[at] == first);
        let may_pin = is_shared && is_constant != Some(false);
        let must_pin = is_shared && is_constant == Some(true);
        assert!((may_pin && range == [first; 2]) || (!must_pin && range == UNBOUNDED), "{range:?}");
        return;
    }
    for (side, sign) in [-1.0, 1.0].into_iter().enumerate() {
        let end = |rounding: f64| {
            let ends = places.clone().map(|at| {
                let (mean, reach) =
                    (f64::from(new.means[at]), 6.0 * f64::from(new.variances[at]).sqrt());
                sign * mean + reach + rounding * (mean.abs() + reach)
            });
            ends.fold(sign * f64::from(old[side]), f64::max)
        };
        let bounds = end(-2e-7)..=end(2e-7);
        assert!(bounds.contains(&(sign * f64::from(range[side]))), "{range:?} from {old:?}");
    }
}

/// The log-likelihood of sequences that lie end to end in `logs`.
fn log_likelihood(model: &Model, mut logs: &[f64], lengths: &[usize]) -> f64 {
    let mut next =
        |&len: &usize| logs.split_off(..len * model.states()).unwrap_or_default().to_vec();
    lengths.iter().map(|len| model.reference(next(len)).log_likelihood()).sum()
}

pub fn fit(draw: &mut Draw, model: &mut Model, gaussians: &mut Gaussians) {
    let (call, x, (n, m)) =
        (Call::new(draw), Observations::draw(draw, model), (model.states(), model.spec.symbols));
    if m == 0 && !gaussians.handle.is_ready() && !draw.one_in(4) {
        gaussians.init(draw, model);
    }
    let d = if draw.one_in(8) == (m > 0) { gaussians.features } else { 0 };
    let (mut training, readings) = (any_training(draw, &call), Readings::draw(draw, x.len, d));
    let mut lengths = vec![x.len];
    for _ in 0..draw.below(3) {
        let cut = draw.below(lengths[0] + 1);
        lengths[0] -= cut;
        lengths.push(cut);
    }
    let fits = d == 0 || (m == 0 && gaussians.states == n);
    let valid = fits && if d > 0 { readings.first_invalid() } else { x.first_invalid() }.is_none();
    let logs = |model: &Model, gaussians: &Gaussians| match d {
        0 if x.are_scores() => x.logs.clone(),
        0 => Reference::new(&model.spec, &x.symbols[..]).scores,
        _ => gaussians.logs(&readings),
    };
    let initial =
        if valid { log_likelihood(model, &logs(model, gaussians), &lengths) } else { f64::NAN };
    call.refuses(!fits, UHMM_ERROR_SIZE);
    call.refuses(initial == f64::NEG_INFINITY, UHMM_ERROR_IMPOSSIBLE);
    // An impossible sequence may come before the invalid one.
    call.may_refuse(!valid && lengths.len() > 1, UHMM_ERROR_IMPOSSIBLE);

    let before = [model.handle.snapshot(), gaussians.handle.snapshot()];
    let mut result =
        uhmm_fit_result { stop: 0, iterations: 0, log_likelihood: f32::NAN, objective: f32::NAN };
    let work = call.buffer(fit_bytes(n, m, d, *lengths.iter().max().unwrap()), true);
    let (held, settings, cuts) =
        (call.handle(&model.handle), call.value(&mut training), call.input(&lengths));
    let succeeded = if d > 0 {
        let (values, gaps) = readings.input(&call);
        call!(
            call,
            uhmm_fit_readings(
                held,
                call.handle(&gaussians.handle),
                settings,
                values,
                gaps,
                cuts,
                lengths.len(),
                work.pointer,
                work.bytes,
                null_mut(),
                call.value(&mut result)
            )
        )
    } else {
        call!(
            call,
            [uhmm_fit, uhmm_fit_scores][x.family](
                held,
                settings,
                x.input(&call),
                cuts,
                lengths.len(),
                work.pointer,
                work.bytes,
                null_mut(),
                call.value(&mut result)
            )
        )
    };
    if !settle(succeeded, before, model, gaussians) {
        return;
    }

    let logs = logs(model, gaussians);
    let (accuracy, expected) = (
        Accuracy::default().after(model, &logs, d > 0 || x.are_scores()),
        log_likelihood(model, &logs, &lengths),
    );
    accuracy.assert_score(result.log_likelihood, expected);
    let prior: f64 = (rows(&model.spec).filter(|((table, _), _)| training.frozen & table == 0))
        .flat_map(|((table, _), row)| {
            row.iter().filter(|&&p| p > 0.0).map(move |&p| (table, f64::from(p)))
        })
        .map(|(table, p)| f64::from(pseudocount(&training, table)) * p.ln())
        .sum();
    assert_near(
        result.objective,
        expected + prior,
        accuracy.score(expected) - 1e-6 * prior + 1e-30,
    );
    match result.stop {
        UHMM_STOP_CONVERGED => assert!(
            training.tolerance > 0.0 && (1..=training.iterations).contains(&result.iterations)
        ),
        UHMM_STOP_ITERATION_LIMIT => assert_eq!(result.iterations, training.iterations),
        // Only a variance floor can make it fall, or scores too vast to give posteriors.
        stop => assert!(stop == UHMM_STOP_OBJECTIVE_FELL && (d > 0 || accuracy.posterior() > 0.1)),
    }
}
