//! Gathering counts. Each call must change the stored values as it changes them in f64.

use crate::accuracy::{Accuracy, LogProb, assert_near};
use crate::batch::Case;
use crate::call::{Call, Handle};
use crate::draw::Draw;
use crate::emissions::{Gaussians, Readings};
use crate::model::Model;
use crate::observations::{Observations, any_len, any_path};
use crate::sizes::*;
use uhmm::ffi::{counts::*, model::*, status::*};

#[derive(Default)]
pub struct Counts {
    pub handle: Handle,
    /// States, symbols and features.
    pub sizes: (usize, usize, usize),
    previous: Option<u8>,
}

/// The values of counts, in the order in which they are stored.
#[derive(Clone)]
pub struct Tally {
    pub start: Vec<f64>,
    pub transition: Vec<f64>,
    /// One row a symbol.
    pub symbols: Vec<f64>,
    pub weights: Vec<f64>,
    /// A mean and a variance, for each state and feature.
    pub moments: Vec<[f64; 2]>,
}

impl Tally {
    fn new((n, m, _): (usize, usize, usize), values: &[f32]) -> Self {
        let mut sums = values.chunks(2).map(|parts| f64::from(parts[0]) + f64::from(parts[1]));
        let [start, transition, symbols, weights] =
            [n, n * n, n * m, n].map(|len| sums.by_ref().take(len).collect());
        Self {
            start,
            transition,
            symbols,
            weights,
            moments: sums.collect::<Vec<_>>().as_chunks().0.to_vec(),
        }
    }

    fn counts(&mut self) -> impl Iterator<Item = &mut f64> {
        [&mut self.start, &mut self.transition, &mut self.symbols, &mut self.weights]
            .into_iter()
            .flatten()
    }

    fn add_step(&mut self, previous: Option<u8>, state: u8, symbol: u8, reading: Option<&[f32]>) {
        let (n, k) = (self.start.len(), usize::from(state));
        match previous {
            Some(i) => self.transition[usize::from(i) * n + k] += 1.0,
            None => self.start[k] += 1.0,
        }
        self.add_emission(k, 1.0, symbol, reading);
    }

    fn add_emission(&mut self, state: usize, weight: f64, symbol: u8, reading: Option<&[f32]>) {
        if symbol != UHMM_MISSING {
            self.symbols[usize::from(symbol) * self.start.len() + state] += weight;
        } else if let Some(reading) = reading {
            self.pool(state, weight, &Vec::from_iter(reading.iter().map(|&x| [x.into(), 0.0])));
        }
    }

    fn pool(&mut self, state: usize, weight: f64, others: &[[f64; 2]]) {
        if weight >= 1e-30 && !others.is_empty() {
            let total = self.weights[state] + weight;
            let shares = [self.weights[state] / total, weight / total];
            for (own, &other) in self.moments[state * others.len()..].iter_mut().zip(others) {
                *own = pooled([(shares[0], *own), (shares[1], other)].into_iter());
            }
            self.weights[state] = total;
        }
    }
}

/// The mean and variance of a mixture, from each part's share and its own.
pub fn pooled(parts: impl Iterator<Item = (f64, [f64; 2])> + Clone) -> [f64; 2] {
    // About the heaviest part's mean, so that equal means give a variance of exactly 0.
    let base = parts.clone().max_by(|a, b| a.0.total_cmp(&b.0)).map_or(0.0, |(_, [mean, _])| mean);
    let shift: f64 = parts.clone().map(|(share, [mean, _])| share * (mean - base)).sum();
    [
        base + shift,
        parts
            .map(|(share, [mean, variance])| share * (variance + (mean - base - shift).powi(2)))
            .sum(),
    ]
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
        for (index, (actual, [mean, variance])) in
            actual.moments.iter().zip(expected.moments).enumerate()
        {
            assert!(
                actual[0].abs() <= 1.000_001e17 && (0.0..1e35).contains(&actual[1]),
                "moments {actual:?}"
            );
            // Posteriors that are a little off move these by a little of the readings' range.
            if slack == 0.0 && expected.weights[index / self.sizes.2] > 1e-20 {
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
        if draw.one_in(4) && call!(call, uhmm_counts_end_sequence(call.handle(&self.handle))) {
            self.previous = None;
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
        succeeded.then_some(0.0)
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
            for (gamma, &symbol) in gammas.chunks(n).zip(&x.symbols) {
                (0..n).for_each(|k| tally.add_emission(k, gamma[k], symbol, None));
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
        for (t, gamma) in gammas.chunks(n).enumerate() {
            (0..n).for_each(|k| tally.add_emission(k, gamma[k], UHMM_MISSING, readings.get(t)));
        }
        Some(len as f64 * accuracy.posterior())
    }

    /// Merges a copy of its own values, which may have been corrupted on the way.
    fn merge(&self, draw: &mut Draw, tally: &mut Tally) -> Option<f64> {
        let (call, own) = (Call::new(draw), self.values());
        let mut values = own.clone();
        for _ in 0..draw.below(3) {
            draw.spoil(&mut values, Draw::float);
        }
        let mut other = Tally::new(self.sizes, &values);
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
        let len = values.len() - usize::from(!values.is_empty() && draw.one_in(16));
        call.refuses(len != values.len(), UHMM_ERROR_SIZE);
        call!(call, uhmm_counts_merge(call.handle(&self.handle), call.input(&values), len)).then(
            || {
                let weights = std::mem::take(&mut other.weights);
                tally.counts().zip(other.counts()).for_each(|(own, other)| *own += *other);
                for (state, moments) in other.moments.chunks(self.sizes.2.max(1)).enumerate() {
                    tally.pool(state, weights[state], moments);
                }
                0.0
            },
        )
    }

    /// Decays the counts, or resets them.
    fn fade(&mut self, draw: &mut Draw, tally: &mut Tally) -> Option<f64> {
        let call = Call::new(draw);
        if draw.one_in(4) {
            return call!(call, uhmm_counts_reset(call.handle(&self.handle))).then(|| {
                (*tally, self.previous) =
                    (Tally::new(self.sizes, &vec![0.0; self.values().len()]), None);
                0.0
            });
        }
        let factor = if draw.one_in(2) { draw.float() } else { 0.9 };
        call.refuses(!(0.0..=1.0).contains(&factor), UHMM_ERROR_SETTING);
        call!(call, uhmm_counts_decay(call.handle(&self.handle), factor)).then(|| {
            tally.counts().for_each(|count| *count *= f64::from(factor));
            0.0
        })
    }
}
