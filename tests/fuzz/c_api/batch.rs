//! The calls that take a whole sequence.

use crate::accuracy::{Accuracy, LogProb};
use crate::call::{Buffer, Call};
use crate::common::reference::Reference;
use crate::draw::Draw;
use crate::model::Model;
use crate::observations::{Observations, any_path};
use crate::sizes::*;
use uhmm::ffi::{bank::*, fixed::*, model::*, scores::*, status::*, symbols::*};

/// A sequence, and what is known about it if it is valid.
pub struct Case {
    pub x: Observations,
    pub reference: Reference,
    pub accuracy: Accuracy,
    pub log_likelihood: f64,
}

impl Case {
    pub fn new(draw: &mut Draw, model: &Model) -> Self {
        let x = Observations::draw(draw, model);
        let (reference, accuracy) = (model.reference(x.logs.clone()), Accuracy::of(model, &x));
        let log_likelihood =
            if x.first_invalid().is_some() { f64::NAN } else { reference.log_likelihood() };
        Self { x, reference, accuracy, log_likelihood }
    }

    /// A call that needs work memory, and refuses a sequence of probability 0.
    pub fn needing_a_path(&self, draw: &mut Draw, bytes: usize) -> (Call, Buffer) {
        let call = Call::new(draw);
        call.refuses(self.log_likelihood == f64::NEG_INFINITY, UHMM_ERROR_IMPOSSIBLE);
        let work = call.buffer(bytes, self.x.len > 0);
        (call, work)
    }

    /// Checks what a call stored as the log-likelihood, and returns whether it succeeded.
    #[track_caller]
    pub fn check(&self, model: &Model, succeeded: bool, log_prob: LogProb) -> bool {
        log_prob
            .read(succeeded, model)
            .inspect(|&log| self.accuracy.assert_score(log, self.log_likelihood))
            .is_some()
    }
}

pub fn likelihood(draw: &mut Draw, model: &Model) {
    let (case, call, mut log_prob) = (Case::new(draw, model), Call::new(draw), LogProb::UNSET);
    let bytes = if model.fixed { fixed_likelihood_bytes } else { likelihood_bytes };
    let (x, work) = (&case.x, call.buffer(bytes(model.states()), case.x.len > 0));
    let succeeded = call!(
        call,
        [
            uhmm_log_likelihood,
            uhmm_log_likelihood_scores,
            uhmm_fixed_log_likelihood,
            uhmm_fixed_log_likelihood_scores
        ][x.family](
            call.handle(&model.handle),
            x.input(&call),
            x.len,
            work.pointer,
            work.bytes,
            call.value(&mut log_prob)
        )
    );
    case.check(model, succeeded, log_prob);
}

pub fn viterbi(draw: &mut Draw, model: &Model) {
    let case = Case::new(draw, model);
    let (x, mut path, mut log_prob) = (&case.x, vec![0xFF_u8; case.x.len], LogProb::UNSET);
    let (call, work) = case.needing_a_path(draw, viterbi_bytes(model.states(), x.len));
    let succeeded = call!(
        call,
        [uhmm_viterbi, uhmm_viterbi_scores, uhmm_fixed_viterbi, uhmm_fixed_viterbi_scores]
            [x.family](
            call.handle(&model.handle),
            x.input(&call),
            x.len,
            work.pointer,
            work.bytes,
            call.output(&mut path),
            call.value(&mut log_prob)
        )
    );
    if let Some(score) = log_prob.read(succeeded, model) {
        let best = if x.len == 0 { 0.0 } else { case.reference.viterbi().1 };
        case.accuracy.assert_score(score, best);
        case.accuracy.assert_score(case.reference.joint(&path), best);
    }
}

pub fn posteriors(draw: &mut Draw, model: &Model) {
    let (case, states) = (Case::new(draw, model), model.states());
    let (x, mut gamma, mut log_prob) =
        (&case.x, vec![f32::NAN; case.x.len * states], LogProb::UNSET);
    let (call, work) = case.needing_a_path(draw, posteriors_bytes(states, x.len));
    let succeeded = call!(
        call,
        [uhmm_posteriors, uhmm_posteriors_scores][x.family](
            call.handle(&model.handle),
            x.input(&call),
            x.len,
            work.pointer,
            work.bytes,
            call.output(&mut gamma),
            call.value(&mut log_prob)
        )
    );
    if !case.check(model, succeeded, log_prob) {
        return;
    }
    let gamma: Vec<f64> = gamma.into_iter().map(f64::from).collect();
    for (actual, expected) in gamma.chunks(states).zip(case.reference.posteriors().chunks(states)) {
        case.accuracy.assert_distribution(actual, expected);
    }

    let (mut path, mut log_prob) = (vec![0xFF_u8; x.len], LogProb::UNSET);
    let (call, work) = case.needing_a_path(draw, posterior_decode_bytes(states, x.len));
    let succeeded = call!(
        call,
        [uhmm_posterior_decode, uhmm_posterior_decode_scores][x.family](
            call.handle(&model.handle),
            x.input(&call),
            x.len,
            work.pointer,
            work.bytes,
            call.output(&mut path),
            call.value(&mut log_prob)
        )
    );
    if case.check(model, succeeded, log_prob) {
        assert!(
            gamma
                .chunks(states)
                .zip(path)
                .all(|(row, state)| first_greatest(row) == usize::from(state))
        );
    }
}

fn first_greatest(values: &[f64]) -> usize {
    (0..values.len()).fold(0, |best, next| if values[next] > values[best] { next } else { best })
}

pub fn backward_and_joint(draw: &mut Draw, model: &Model) {
    let (Case { x, reference, accuracy, .. }, states) = (Case::new(draw, model), model.states());
    let (call, mut beta) = (Call::new(draw), vec![f32::NAN; x.len * states]);
    let work = call.buffer(backward_bytes(states), x.len > 0);
    if call!(
        call,
        [uhmm_log_backward, uhmm_log_backward_scores][x.family](
            call.handle(&model.handle),
            x.input(&call),
            x.len,
            work.pointer,
            work.bytes,
            call.output(&mut beta)
        )
    ) {
        for (actual, expected) in beta.into_iter().zip(reference.backward(false)) {
            accuracy.assert_score(actual, expected);
        }
    }

    let (path, mut log_prob) = (any_path(draw, model, x.len), LogProb::UNSET);
    let stray = path.iter().position(|&state| usize::from(state) >= states);
    let (call, mut position) = (Call::sound(), usize::MAX);
    call.refuses(stray.is_some(), UHMM_ERROR_STATE);
    call!(
        call,
        uhmm_check_path(call.handle(&model.handle), call.input(&path), x.len, &mut position)
    );
    assert!(position == stray.unwrap_or(usize::MAX) || !model.handle.is_ready());

    let call = Call::new(draw);
    call.refuses(stray.is_some(), UHMM_ERROR_STATE);
    let succeeded = call!(
        call,
        [uhmm_log_joint, uhmm_log_joint_scores][x.family](
            call.handle(&model.handle),
            x.input(&call),
            call.input(&path),
            x.len,
            call.value(&mut log_prob)
        )
    );
    if let Some(joint) = log_prob.read(succeeded, model) {
        accuracy.assert_score(joint, reference.joint(&path));
    }
}

/// Picks among any log-likelihoods, and then from a bank that has the same model twice.
pub fn pick(draw: &mut Draw, model: &Model) {
    let (call, count) = (Call::new(draw), draw.size(9));
    let logs = draw.floats(count, |rng| [-1.0, -2.5, -7.0, 3.0, f32::NEG_INFINITY][rng.usize(..5)]);
    let mut pick =
        uhmm_pick { index: usize::MAX, log_likelihood: f32::NAN, margin: f32::NAN, fits: 0 };
    call.refuses(count == 0, UHMM_ERROR_SIZE);
    call.refuses(!logs.iter().all(|&log| log < f32::INFINITY), UHMM_ERROR_SCORE);
    call.refuses(
        count > 0 && logs.iter().all(|&log| log == f32::NEG_INFINITY),
        UHMM_ERROR_IMPOSSIBLE,
    );
    if call!(call, uhmm_pick_best(call.input(&logs), count, call.value(&mut pick))) {
        let mut others: Vec<f64> = logs.iter().copied().map(f64::from).collect();
        assert_eq!(pick.index, first_greatest(&others));
        others[pick.index] = f64::NEG_INFINITY;
        let (best, runner_up) = (logs[pick.index], others[first_greatest(&others)] as f32);
        assert_eq!((pick.log_likelihood, pick.margin), (best, best - runner_up));
    }

    let case = Case::new(draw, model);
    if case.x.are_scores() {
        return;
    }
    let bank = [(); 2].map(|()| unsafe { model.handle.pointer::<uhmm_model>().read() });
    let (call, work) = case.needing_a_path(draw, likelihood_bytes(model.states()));
    call.refuses(!model.handle.is_ready(), UHMM_ERROR_UNINITIALIZED);
    if call!(
        call,
        uhmm_pick_model(
            call.input(&bank),
            2,
            case.x.input(&call),
            case.x.len,
            work.pointer,
            work.bytes,
            call.value(&mut pick)
        )
    ) {
        assert_eq!((pick.index, pick.margin), (0, 0.0));
        case.accuracy.assert_score(pick.log_likelihood, case.log_likelihood);
    }
}
