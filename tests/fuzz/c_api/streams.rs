//! The filter and the decoder. Their model may be trained or replaced between any two calls.

use crate::accuracy::{Accuracy, LogProb, assert_near};
use crate::call::{Buffer, Call, Handle};
use crate::common::reference::{Reference, log_sum};
use crate::draw::Draw;
use crate::model::Model;
use crate::observations::Observations;
use crate::sizes::*;
use uhmm::ffi::{decoder::*, filter::*, fixed::*, fixed_decoder::*, fixed_filter::*, status::*};

/// A stream, and what it should have made of its observations.
#[derive(Default)]
struct Stream {
    handle: Handle,
    states: usize,
    /// ln α or δ, less `total`. It is empty at first.
    logs: Vec<f64>,
    total: f64,
    /// What the latest step added to that.
    latest: f64,
    accuracy: Accuracy,
}

/// The sum or the maximum of some logarithms.
type Combine = fn(&[f64]) -> f64;

impl Stream {
    fn forget(&mut self) {
        *self = Self {
            handle: std::mem::take(&mut self.handle),
            states: self.states,
            ..Self::default()
        };
    }

    fn start(&mut self, storage: Buffer, model: &Model) {
        (self.handle.storage, self.states) = (Some(storage), model.states());
        self.forget();
    }

    /// Gives the stream to a call that uses its model.
    fn with_model<C>(&self, call: &Call, model: &Model) -> *mut C {
        call.refuses(self.states != model.states(), UHMM_ERROR_UNINITIALIZED);
        call.handle(&self.handle)
    }

    /// Has `push` make the call for step `t` of `x`, and follows it if it succeeds.
    fn push(
        &mut self,
        (call, model, chain): (&Call, &Model, &Reference),
        (x, t): (&Observations, usize),
        combine: Combine,
        push: impl FnOnce(*mut u8) -> bool,
    ) -> bool {
        let n = model.states();
        let row = &x.logs[t * n..][..n];
        let entering = |k: usize| match self.logs.len() == n {
            true => {
                combine(&Vec::from_iter((0..n).map(|i| self.logs[i] + chain.transition[i * n + k])))
            }
            false => chain.start[k],
        };
        let logs: Vec<f64> = (0..n).map(|k| entering(k) + row[k]).collect();
        let (invalid, latest) = (row.iter().any(|log| log.is_nan()), combine(&logs));
        call.refuses(invalid, x.fault());
        call.refuses(!invalid && latest == f64::NEG_INFINITY, UHMM_ERROR_IMPOSSIBLE);
        if !push(self.with_model(call, model)) {
            return false;
        }
        self.logs = logs.iter().map(|log| log - latest).collect();
        (self.total, self.latest) = (self.total + latest, latest);
        self.accuracy = self.accuracy.after(model, row, x.are_scores());
        true
    }
}

#[derive(Default)]
pub struct Filter(Stream);

impl Filter {
    pub fn act(&mut self, draw: &mut Draw, model: &Model) {
        let (stream, call, side) = (&mut self.0, Call::new(draw), usize::from(model.fixed));
        if draw.one_in(8) == stream.handle.is_ready() {
            let storage =
                call.buffer([filter_bytes, fixed_filter_bytes][side](model.states()), true);
            if call!(
                call,
                [uhmm_filter_init, uhmm_fixed_filter_init][side](
                    call.value(stream.handle.pointer::<u8>()),
                    call.handle(&model.handle),
                    storage.pointer,
                    storage.bytes
                )
            ) {
                stream.start(storage, model);
            }
        } else if draw.one_in(8)
            && call!(
                call,
                [uhmm_filter_reset, uhmm_fixed_filter_reset][side](call.handle(&stream.handle))
            )
        {
            stream.forget();
        }

        let (x, chain, n) =
            (Observations::draw(draw, model), model.reference(Vec::new()), model.states());
        let call = Call::new(draw);
        self.read(&call, model, &chain);
        for t in 0..x.len {
            let push = |filter: *mut u8| match x.are_scores() {
                true => call!(
                    call,
                    [uhmm_filter_push_scores, uhmm_fixed_filter_push_scores][side](
                        filter.cast(),
                        call.input(&x.scores[t * n..][..n])
                    )
                ),
                false => call!(
                    call,
                    [uhmm_filter_push, uhmm_fixed_filter_push][side](filter.cast(), x.symbols[t])
                ),
            };
            self.0.push(
                (&call, model, &chain),
                (&x, t),
                |logs| log_sum(logs.iter().copied()),
                push,
            );
            self.read(&call, model, &chain);
        }
    }

    fn read(&self, call: &Call, model: &Model, chain: &Reference) {
        let (stream @ &Stream { accuracy, total, latest, .. }, side) =
            (&self.0, usize::from(model.fixed));
        let mut belief = vec![u32::MAX; model.states()];
        if call!(
            call,
            [uhmm_filter_belief, uhmm_fixed_filter_belief][side](
                stream.with_model(call, model),
                call.output(&mut belief)
            )
        ) {
            let decode = |bits| match model.fixed {
                true => f64::from(bits as i32) / f64::from(UHMM_FIXED_ONE),
                false => f32::from_bits(bits).into(),
            };
            let logs = if stream.logs.is_empty() { &chain.start } else { &stream.logs };
            accuracy.after(model, &[], false).assert_distribution(
                &Vec::from_iter(belief.into_iter().map(decode)),
                &Vec::from_iter(logs.iter().map(|log| log.exp())),
            );
        }
        let tolerances = [accuracy.score(total), accuracy.posterior() + accuracy.score(latest)];
        for (index, (expected, tolerance)) in
            [total, latest].into_iter().zip(tolerances).enumerate()
        {
            let mut log_prob = LogProb::UNSET;
            let succeeded = call!(
                call,
                [
                    uhmm_filter_log_likelihood,
                    uhmm_fixed_filter_log_likelihood,
                    uhmm_filter_latest_log_likelihood,
                    uhmm_fixed_filter_latest_log_likelihood
                ][2 * index + side](
                    call.handle(&stream.handle), call.value(&mut log_prob)
                )
            );
            log_prob
                .read(succeeded, model)
                .inspect(|&log| assert_near(log, expected, tolerance.min(f64::MAX)));
        }
    }
}

#[derive(Default)]
pub struct Decoder {
    stream: Stream,
    lag: usize,
    /// The rows that it has taken in, and the states that it has given out.
    seen: Vec<f64>,
    path: Vec<u8>,
    /// The version of the model that it has followed, unless there have been several.
    version: Option<usize>,
    /// Whether the path may differ from batch Viterbi's.
    guessed: bool,
}

impl Decoder {
    fn forget(&mut self, model: &Model) {
        self.stream.forget();
        (self.seen, self.path, self.version, self.guessed) =
            (Vec::new(), Vec::new(), Some(model.version), false);
    }

    pub fn act(&mut self, draw: &mut Draw, model: &Model) {
        let (call, side, n) = (Call::new(draw), usize::from(model.fixed), model.states());
        if draw.one_in(8) == self.stream.handle.is_ready() {
            let lag = if draw.one_in(32) { UHMM_MAX_LAG + 1 } else { draw.size(300) };
            call.refuses(lag == 0 || lag > UHMM_MAX_LAG, UHMM_ERROR_SIZE);
            let storage = call.buffer(decoder_bytes(n, lag.min(300)), true);
            if call!(
                call,
                [uhmm_decoder_init, uhmm_fixed_decoder_init][side](
                    call.value(self.stream.handle.pointer::<u8>()),
                    call.handle(&model.handle),
                    lag,
                    storage.pointer,
                    storage.bytes
                )
            ) {
                self.stream.start(storage, model);
                self.lag = lag;
                self.forget(model);
            }
        } else if draw.one_in(8)
            && call!(
                call,
                [uhmm_decoder_reset, uhmm_fixed_decoder_reset][side](
                    call.handle(&self.stream.handle)
                )
            )
        {
            self.forget(model);
        }
        self.version = self.version.filter(|&version| version == model.version);

        let (x, mut chain) =
            (Observations::draw(draw, model), model.reference(std::mem::take(&mut self.seen)));
        let (call, flush) = (Call::new(draw), draw.one_in(3));
        for t in 0..x.len + usize::from(flush) {
            let room = call.buffer(decoder_capacity(self.lag), true);
            let mut decided = uhmm_decided { count: 0, forced: 0, broke: 0 };
            let (states, result) = (room.pointer.cast(), call.value(&mut decided));
            let push = |decoder: *mut u8| match x.are_scores() {
                true => call!(
                    call,
                    [uhmm_decoder_push_scores, uhmm_fixed_decoder_push_scores][side](
                        decoder.cast(),
                        call.input(&x.scores[t * n..][..n]),
                        states,
                        room.bytes,
                        result
                    )
                ),
                false => call!(
                    call,
                    [uhmm_decoder_push, uhmm_fixed_decoder_push][side](
                        decoder.cast(),
                        x.symbols[t],
                        states,
                        room.bytes,
                        result
                    )
                ),
            };
            let succeeded = if t < x.len {
                let maximum = |logs: &[f64]| logs.iter().copied().fold(f64::NEG_INFINITY, f64::max);
                self.stream.push((&call, model, &chain), (&x, t), maximum, push)
            } else {
                call!(
                    call,
                    [uhmm_decoder_flush, uhmm_fixed_decoder_flush][side](
                        self.stream.with_model(&call, model),
                        states,
                        room.bytes,
                        result
                    )
                )
            };
            if succeeded {
                chain.scores.extend(x.logs.iter().skip(t * n).take(n));
                self.take(&chain, &room.contents()[..decided.count], &decided, t == x.len);
            } else {
                assert_eq!(decided.count, 0);
            }
        }
        self.seen = chain.scores;
        self.best(&call, model);
    }

    /// Checks the states that a push or a flush gave out.
    fn take(&mut self, chain: &Reference, states: &[u8], decided: &uhmm_decided, flushed: bool) {
        let (n, first) = (chain.states, self.path.len());
        self.path.extend(states);
        let pending = chain.steps().checked_sub(self.path.len()).unwrap();
        assert!(pending <= if flushed { 0 } else { self.lag });
        assert!(usize::from(decided.broke) <= decided.forced && decided.forced <= decided.count);
        assert!(states.iter().all(|&state| usize::from(state) < n));
        if self.version.is_none() {
            return;
        }
        for (t, &state) in self.path.iter().enumerate().skip(first) {
            let (k, i) = (usize::from(state), usize::from(self.path[t.max(1) - 1]));
            assert!(chain.scores[t * n + k].is_finite());
            if t == first && decided.broke == 1 {
                assert!(t > 0);
                self.stream.accuracy.assert_score(chain.best_out_of_reach(i, t), self.stream.total);
            } else {
                assert!(
                    if t == 0 { chain.start[k] } else { chain.transition[i * n + k] }.is_finite()
                );
            }
        }
        self.guessed |= decided.forced > 0;
        if flushed && !std::mem::replace(&mut self.guessed, true) {
            self.stream.accuracy.assert_score(chain.joint(&self.path), self.stream.total);
        }
    }

    fn best(&self, call: &Call, model: &Model) {
        let (Stream { handle, logs, total, accuracy, .. }, mut state, mut log_prob) =
            (&self.stream, 0_u8, LogProb::UNSET);
        call.refuses(logs.is_empty(), UHMM_ERROR_EMPTY);
        let succeeded = call!(
            call,
            [uhmm_decoder_best, uhmm_fixed_decoder_best][usize::from(model.fixed)](
                call.handle(handle),
                call.value(&mut state),
                call.value(&mut log_prob)
            )
        );
        if let Some(score) = log_prob.read(succeeded, model) {
            accuracy.assert_score(score, *total);
            accuracy.assert_score(total + logs[usize::from(state)], *total);
        }
    }
}
