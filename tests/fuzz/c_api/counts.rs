//! Gathering counts. Each call must change the stored values as it changes them in f64.

use crate::accuracy::{Accuracy, LogProb, assert_near};
use crate::batch::Case;
use crate::call::{Call, Handle};
use crate::draw::Draw;
use crate::emissions::{Gaussians, Readings};
use crate::model::Model;
use crate::observations::{Observations, any_len, any_path};
use crate::sizes::*;
use crate::tally::Tally;
use uhmm::ffi::{counts::*, model::*, status::*};

#[derive(Default)]
pub struct Counts {
    pub handle: Handle,
    /// States, symbols and features.
    pub sizes: (usize, usize, usize),
    previous: Option<u8>,
    /// The masses that the last decay left.
    faded: Vec<f64>,
}

impl Counts {
    fn values(&self) -> Vec<f32> {
        let ((n, m, d), held) = (self.sizes, unsafe { &*self.handle.pointer::<uhmm_counts>() });
        match self.handle.is_ready() {
            true => {
                unsafe { std::slice::from_raw_parts(held.values, counts_values(n, m, d)) }.to_vec()
            }
            false => Vec::new(),
        }
    }

    pub fn tally(&self) -> Tally {
        Tally::new(self.sizes, &self.values())
    }

    pub fn act(&mut self, draw: &mut Draw, model: &Model, gaussians: &mut Gaussians) {
        if draw.one_in(8) == self.handle.is_ready() {
            self.init(draw, model, gaussians);
        }
        let (before, mut expected) = (self.handle.snapshot(), self.tally());
        // Each returns how far a count may be from f64's, unless the call was refused.
        let slack = match draw.below(8) {
            0 => self.step(draw, model, &mut expected),
            1 | 2 => self.labelled(draw, model, &mut expected),
            3 | 4 if self.sizes.2 > 0 => {
                self.expected_readings(draw, model, gaussians, &mut expected)
            }
            3 | 4 => self.expected(draw, model, &mut expected),
            5 => self.merge(draw, &mut expected),
            _ => self.fade(draw, &mut expected),
        };
        let Some(slack) = slack else { return assert_eq!(self.handle.snapshot(), before) };
        let mut actual = self.tally();
        for (&mut actual, &mut expected) in actual.counts().zip(expected.counts()) {
            assert!(actual >= 0.0, "a count of {actual}");
            assert_near(actual, expected, slack + 2e-7 * expected + 1e-30);
        }
        assert_eq!(actual.grains, expected.grains);
        for (index, (actual, [mean, variance])) in
            actual.moments.iter().zip(expected.moments).enumerate()
        {
            assert!(
                actual[0].abs() <= 1.000_001e17 && (0.0..1e35).contains(&actual[1]),
                "moments {actual:?}"
            );
            // Posteriors that are a little off move these by a little of the readings' range.
            if slack == 0.0 && expected.present[index] > 1e-20 {
                assert_near(actual[0], mean, 1e-5 * variance.sqrt() + 1e-12 * mean.abs() + 1e-20);
                assert_near(actual[1], variance, 1e-5 * variance + 1e-20 * mean * mean + 1e-36);
            }
        }
    }

    fn init(&mut self, draw: &mut Draw, model: &Model, gaussians: &mut Gaussians) {
        if model.spec.symbols == 0 && !gaussians.handle.is_ready() && !draw.one_in(4) {
            gaussians.init(draw, model);
        }
        let (n, m, d) = match model.spec.symbols {
            _ if draw.one_in(8) => (draw.size(257), draw.size(256), draw.size(9)),
            0 => (model.states(), 0, gaussians.features),
            symbols => (model.states(), symbols, 0),
        };
        let call = Call::new(draw);
        let storage = call.buffer(counts_bytes(n, m, d), true);
        call.refuses(!(1..=256).contains(&n) || m > 255 || m * d > 0, UHMM_ERROR_SIZE);
        if call!(
            call,
            uhmm_counts_init(
                call.value(self.handle.pointer::<u8>()),
                n,
                m,
                d,
                storage.pointer,
                storage.bytes
            )
        ) {
            (self.handle.storage, self.sizes, self.previous) = (Some(storage), (n, m, d), None);
            self.faded = vec![0.0; n + 1];
            assert!(self.values().iter().all(|&value| value == 0.0));
        }
    }

    /// A call with labels, which may be out of range.
    fn labelling(&self, draw: &mut Draw, path: &[u8], symbols: &[u8]) -> Call {
        let (call, (n, m, _)) = (Call::new(draw), self.sizes);
        call.refuses(path.iter().any(|&state| usize::from(state) >= n), UHMM_ERROR_STATE);
        call.refuses(
            symbols.iter().any(|&x| x != UHMM_MISSING && usize::from(x) >= m),
            UHMM_ERROR_SYMBOL,
        );
        call
    }

    fn step(&mut self, draw: &mut Draw, model: &Model, tally: &mut Tally) -> Option<f64> {
        let call = Call::new(draw);
        if draw.one_in(4) {
            let succeeded = call!(call, uhmm_counts_end_sequence(call.handle(&self.handle)));
            return succeeded.then(|| tally.add_end(self.previous.take())).and(Some(0.0));
        }
        let (state, readings) =
            (any_path(draw, model, 1)[0], Readings::draw(draw, 1, self.sizes.2));
        let reading = readings.get(0).filter(|_| draw.one_in(8) == (self.sizes.2 == 0));
        let symbol =
            if reading.is_some() || draw.one_in(4) { UHMM_MISSING } else { draw.size(254) as u8 };
        let call = self.labelling(draw, &[state], &[symbol]);
        let succeeded = match reading {
            Some(_) => call!(
                call,
                uhmm_counts_step_reading(call.handle(&self.handle), state, readings.input(&call).0)
            ),
            None => call!(call, uhmm_counts_step(call.handle(&self.handle), state, symbol)),
        };
        succeeded
            .then(|| tally.add_step(self.previous.replace(state), state, symbol, reading))
            .and(Some(0.0))
    }

    fn labelled(&self, draw: &mut Draw, model: &Model, tally: &mut Tally) -> Option<f64> {
        let x = Observations::draw(draw, model);
        let (path, readings) =
            (any_path(draw, model, x.len), Readings::draw(draw, x.len, self.sizes.2));
        let call = self.labelling(draw, &path, &x.symbols);
        let (counts, states) = (call.handle(&self.handle), call.input(&path));
        let succeeded = if x.are_scores() {
            let (values, gaps) = readings.input(&call);
            call!(call, uhmm_counts_add_labelled_readings(counts, values, gaps, states, x.len))
        } else {
            call!(call, uhmm_counts_add_labelled(counts, call.input(&x.symbols), states, x.len))
        };
        for t in (0..x.len).filter(|_| succeeded) {
            let (symbol, reading) =
                (x.symbols.get(t).copied(), readings.get(t).filter(|_| x.are_scores()));
            tally.add_step(
                t.checked_sub(1).map(|t| path[t]),
                path[t],
                symbol.unwrap_or(UHMM_MISSING),
                reading,
            );
        }
        succeeded.then(|| tally.add_end(path.last().copied())).and(Some(0.0))
    }

    /// Notes a model of other sizes, which an empty sequence may let pass.
    fn check_sizes(&self, call: &Call, fits: bool, model: &Model, len: usize) {
        let wrong = !fits || (self.sizes.0, self.sizes.1) != (model.states(), model.spec.symbols);
        call.refuses(wrong && len > 0, UHMM_ERROR_SIZE);
        call.may_refuse(wrong, UHMM_ERROR_SIZE);
    }

    fn expected(&self, draw: &mut Draw, model: &Model, tally: &mut Tally) -> Option<f64> {
        let (case, (n, m, d), mut log_prob) = (Case::new(draw, model), self.sizes, LogProb::UNSET);
        let (x, (call, work)) =
            (&case.x, case.needing_a_path(draw, expect_bytes(n, m, d, case.x.len)));
        self.check_sizes(&call, true, model, x.len);
        let succeeded = call!(
            call,
            [uhmm_counts_add_expected, uhmm_counts_add_expected_scores][x.family](
                call.handle(&self.handle),
                call.handle(&model.handle),
                x.input(&call),
                x.len,
                work.pointer,
                work.bytes,
                call.value(&mut log_prob)
            )
        );
        case.check(model, succeeded, log_prob).then(|| {
            let gammas = case.reference.add_expected(&mut tally.start, &mut tally.transition);
            tally.add_expected_end(&gammas);
            for (gamma, &symbol) in gammas.chunks(n).zip(&x.symbols) {
                (0..n).for_each(|k| tally.add_symbol(k, gamma[k], symbol));
            }
            x.len as f64 * case.accuracy.posterior()
        })
    }

    fn expected_readings(
        &self,
        draw: &mut Draw,
        model: &Model,
        gaussians: &Gaussians,
        tally: &mut Tally,
    ) -> Option<f64> {
        let (call, (n, m, d), len) = (Call::new(draw), self.sizes, any_len(draw, model.states()));
        let (readings, mut log_prob) = (Readings::draw(draw, len, d), LogProb::UNSET);
        let fits = (gaussians.states, gaussians.features, model.states()) == (n, d, n);
        let logs = if fits && readings.first_invalid().is_none() {
            gaussians.logs(&readings)
        } else {
            Vec::new()
        };
        let (accuracy, reference) =
            (Accuracy::default().after(model, &logs, true), model.reference(logs));
        let (work, (values, gaps)) =
            (call.buffer(expect_bytes(n, m, d, len), len > 0), readings.input(&call));
        self.check_sizes(&call, fits, model, len);
        call.refuses(reference.log_likelihood() == f64::NEG_INFINITY, UHMM_ERROR_IMPOSSIBLE);
        let held =
            if len == 0 { gaussians.handle.pointer() } else { call.handle(&gaussians.handle) };
        let succeeded = call!(
            call,
            uhmm_counts_add_expected_readings(
                call.handle(&self.handle),
                call.handle(&model.handle),
                held,
                values,
                gaps,
                len,
                work.pointer,
                work.bytes,
                call.value(&mut log_prob)
            )
        );
        accuracy.assert_score(log_prob.read(succeeded, model)?, reference.log_likelihood());
        let gammas = reference.add_expected(&mut tally.start, &mut tally.transition);
        tally.add_expected_end(&gammas);
        for (t, gamma) in gammas.chunks(n).enumerate() {
            if let Some(reading) = readings.get(t) {
                tally.add_reading(gamma.iter().copied().enumerate(), reading, &gaussians.ranges);
            }
        }
        Some(len as f64 * accuracy.posterior())
    }

    /// Merges a copy of its own values, which may be as version 0.1.0 stored them, or corrupted.
    fn merge(&self, draw: &mut Draw, tally: &mut Tally) -> Option<f64> {
        let (call, mut own, (n, _, d)) = (Call::new(draw), self.values(), self.sizes);
        let lengths = [own.len(), own.len() - 2 * n * d - 4 * d - 2 * n];
        own.truncate(lengths[usize::from(draw.one_in(4))]);
        let mut values = own.clone();
        for _ in 0..draw.below(3) {
            draw.spoil(&mut values, Draw::float);
        }
        let len = values.len().saturating_sub(if draw.one_in(16) { 1 + draw.below(4) } else { 0 });
        let mut other = Tally::new(self.sizes, &values[..len]);
        let sums =
            Vec::from_iter(other.counts().zip(tally.counts()).map(|(other, own)| (*other, *own)));
        call.refuses(
            sums.iter().any(|&(other, _)| !(0.0..1.1e30).contains(&other)),
            UHMM_ERROR_COUNTS,
        );
        call.may_refuse(
            values != own || sums.iter().any(|(other, own)| other + own > 9e29),
            UHMM_ERROR_COUNTS,
        );
        call.refuses(!other.grains.iter().all(|grain| grain.is_sound()), UHMM_ERROR_COUNTS);
        call.refuses(!lengths.contains(&len), UHMM_ERROR_SIZE);
        call!(call, uhmm_counts_merge(call.handle(&self.handle), call.input(&values[..len]), len))
            .then(|| tally.merge(other))
            .and(Some(0.0))
    }

    /// Decays the counts, or resets them.
    fn fade(&mut self, draw: &mut Draw, tally: &mut Tally) -> Option<f64> {
        let call = Call::new(draw);
        if draw.one_in(4) {
            return call!(call, uhmm_counts_reset(call.handle(&self.handle))).then(|| {
                (*tally, self.previous) = (Tally::new(self.sizes, &[]), None);
                self.faded.fill(0.0);
                0.0
            });
        }
        let factor = if draw.one_in(2) { draw.float() } else { 0.9 };
        call.refuses(!(0.0..=1.0).contains(&factor), UHMM_ERROR_SETTING);
        call!(call, uhmm_counts_decay(call.handle(&self.handle), factor)).then(|| {
            // A state decays in full once it has gained a count of 1, and in proportion until then.
            let by_gain = |gain: f64| match gain as f32 {
                gain if gain >= 1.0 || factor == 0.0 => f64::from(factor),
                gain => f64::from(1.0 - (1.0 - factor) * gain.max(0.0)),
            };
            let after = self.tally().masses();
            for (state, mass) in tally.masses().into_iter().enumerate() {
                // A gain is the difference of two sums of 48 bits, and is rounded twice to an f32.
                let gain = mass - self.faded[state];
                let doubt = 1e-13 * mass + 6e-8 * gain.abs();
                let [a, b] = [gain + doubt, gain - doubt].map(by_gain);
                tally.scale(state, (after[state] / mass).max(a.min(b)).min(a.max(b)));
            }
            self.faded = after;
            0.0
        })
    }
}
