//! Gaussians, classifiers and codebooks.

use crate::accuracy::assert_near;
use crate::call::{Call, Handle};
use crate::common::normalised;
use crate::draw::Draw;
use crate::model::{Model, check_row};
use crate::ranges::{self, Range, UNBOUNDED, WILD, any_ranges, holds};
use crate::sizes::gaussians_bytes;
use std::ptr::null;
use uhmm::ffi::{counts::*, emission::*, model::UHMM_MISSING, random::*, status::*};

/// The range of variances and weights.
fn is_scale(value: f32) -> bool {
    (1e-36..=1.0 / 1e-36).contains(&value)
}

fn all_finite(values: &[f32]) -> bool {
    values.iter().all(|value| value.is_finite())
}

/// Numbers as a sensor gives them, which may lie far from 0.
fn any_values(draw: &mut Draw, len: usize) -> Vec<f32> {
    let (centre, spread) =
        draw.among(&[(0.0, 4.0), (0.0, 1e-3), (101_325.0, 4.0), (1.0, 0.0), (0.0, 1e17)]);
    draw.floats(len, |rng| centre + spread * (rng.f32() - 0.5))
}

/// Now and then makes a share of the values NaN.
fn with_missing(draw: &mut Draw, mut values: Vec<f32>) -> Vec<f32> {
    if draw.one_in(3) {
        let (mut rng, share) = (draw.rng(), draw.among(&[0.2, 0.9]));
        values.iter_mut().filter(|_| rng.f32() < share).for_each(|value| *value = f32::NAN);
    }
    values
}

/// Σ weight·(reading − centre)², over the features that are in range.
fn distance(
    (reading, ranges): (&[f32], &[Range]),
    centre: &[f32],
    weights: impl Iterator<Item = f64>,
) -> f64 {
    let terms = reading.iter().zip(centre).zip(weights).zip(ranges);
    (terms.filter(|&(((&x, _), _), &range)| holds(range, x)))
        .map(|(((&x, &centre), weight), _)| weight * (f64::from(x) - f64::from(centre)).powi(2))
        .sum()
}

/// Readings for training, with gaps and missing features.
pub struct Readings {
    pub len: usize,
    values: Vec<f32>,
    gaps: Vec<u8>,
    features: usize,
}

impl Readings {
    pub fn draw(draw: &mut Draw, len: usize, features: usize) -> Self {
        let gaps = (0..len * draw.below(2))
            .map(|_| if draw.one_in(4) { draw.byte() } else { 0 })
            .collect();
        let mut values = any_values(draw, len * features);
        if draw.one_in(4) {
            values.iter_mut().for_each(|value| *value = value.round());
        }
        let this = Self { len, values: with_missing(draw, values), gaps, features };
        if features > 0 {
            let (call, mut position) = (Call::sound(), usize::MAX);
            let (values, gaps) = this.input(&call);
            call!(call, uhmm_check_readings(features, values, gaps, len, &mut position));
            assert_eq!(position, this.first_invalid().unwrap_or(usize::MAX));
        }
        this
    }

    pub fn get(&self, t: usize) -> Option<&[f32]> {
        self.gaps
            .get(t)
            .is_none_or(|&gap| gap == 0)
            .then(|| &self.values[t * self.features..][..self.features])
    }

    pub fn first_invalid(&self) -> Option<usize> {
        (0..self.len)
            .position(|t| self.get(t).is_some_and(|row| row.iter().any(|x| x.abs() > 1e17)))
    }

    pub fn input(&self, call: &Call) -> (*const f32, *const u8) {
        call.refuses(self.first_invalid().is_some(), UHMM_ERROR_READING);
        call.refuses(
            self.features == 0 && (0..self.len).any(|t| self.get(t).is_some()),
            UHMM_ERROR_SIZE,
        );
        (call.input(&self.values), if self.gaps.is_empty() { null() } else { self.gaps.as_ptr() })
    }
}

#[derive(Default)]
pub struct Gaussians {
    pub handle: Handle,
    pub states: usize,
    pub features: usize,
    pub means: Vec<f32>,
    pub variances: Vec<f32>,
    pub ranges: Vec<Range>,
}

impl Gaussians {
    pub fn act(&mut self, draw: &mut Draw, model: &Model) {
        if draw.one_in(4) == self.handle.is_ready() {
            self.init(draw, model);
        }
        if draw.one_in(3) {
            self.set_ranges(draw);
        }
        let (call, state, mut seed) = (Call::new(draw), draw.size(255), u64::from(draw.byte()));
        let mut reading = any_values(draw, self.features);
        call.refuses(state >= self.states, UHMM_ERROR_STATE);
        if call!(
            call,
            uhmm_gaussians_sample(
                call.handle(&self.handle),
                state as u8,
                call.value(&mut seed),
                call.output(&mut reading)
            )
        ) {
            for (index, &value) in (state * self.features..).zip(&reading) {
                let (mean, deviation) =
                    (f64::from(self.means[index]), f64::from(self.variances[index]).sqrt());
                assert_near(value, mean, 7.0 * deviation + 1e-7 * mean.abs());
            }
            draw.spoil(&mut reading, Draw::float);
        }
        self.scores(&Call::new(draw), &reading);

        let (call, reading, mut count) = (Call::new(draw), with_missing(draw, reading), usize::MAX);
        let (held, input) = (call.handle(&self.handle), call.input(&reading));
        let succeeded = call!(call, uhmm_gaussians_ignored(held, input, call.value(&mut count)));
        assert_eq!(
            count,
            if succeeded { ranges::ignored(&self.ranges, &reading) } else { usize::MAX }
        );
    }

    fn set_ranges(&mut self, draw: &mut Draw) {
        let (call, before) = (Call::new(draw), self.handle.snapshot());
        let ranges = any_ranges(draw, &call, &self.means[..self.features]);
        if !call!(call, uhmm_gaussians_set_ranges(call.handle(&self.handle), call.input(&ranges))) {
            return assert_eq!(self.handle.snapshot(), before);
        }
        let expected = (self.means.clone(), self.variances.clone(), ranges);
        self.read_back();
        assert_eq!(
            (&self.means, &self.variances, &self.ranges),
            (&expected.0, &expected.1, &expected.2)
        );
    }

    pub fn init(&mut self, draw: &mut Draw, model: &Model) {
        let (states, features) =
            (if draw.one_in(8) { draw.size(257) } else { model.states() }, draw.size(9));
        let wrong_size = !(1..=256).contains(&states) || features == 0;
        let (mut means, scale) =
            (any_values(draw, states * features), draw.among(&[1.0, 1e-6, 1e-34, 1e34]));
        let mut variances = draw.floats(means.len(), |rng| scale * (0.1 + rng.f32()));
        if draw.one_in(4) {
            let (call, len, mut seed) = (Call::new(draw), draw.size(40), u64::from(draw.byte()));
            let readings = Readings::draw(draw, len, features);
            let (values, gaps) = readings.input(&call);
            call.refuses(
                wrong_size || (0..len).all(|t| readings.get(t).is_none()),
                UHMM_ERROR_SIZE,
            );
            if call!(
                call,
                uhmm_random_gaussians(
                    states,
                    features,
                    values,
                    gaps,
                    len,
                    call.value(&mut seed),
                    call.output(&mut means),
                    call.output(&mut variances)
                )
            ) {
                assert!(all_finite(&means) && variances.iter().copied().all(is_scale));
            }
        }

        let faulty = |row: usize| {
            (row * features..(row + 1) * features)
                .any(|at| !means[at].is_finite() || !is_scale(variances[at]))
        };
        let check = |call: &Call| {
            call.refuses(wrong_size, UHMM_ERROR_SIZE);
            call.refuses((0..states).any(faulty), UHMM_ERROR_PARAMETER);
            (call.input(&means), call.input(&variances))
        };
        let (call, mut row) = (Call::sound(), usize::MAX);
        let tables = check(&call);
        let valid =
            call!(call, uhmm_check_gaussians(states, features, tables.0, tables.1, &mut row));
        assert!(valid || wrong_size || faulty(row));

        let call = Call::new(draw);
        let (tables, storage) =
            (check(&call), call.buffer(gaussians_bytes(states, features), true));
        if call!(
            call,
            uhmm_gaussians_init(
                call.value(self.handle.pointer::<u8>()),
                states,
                features,
                tables.0,
                tables.1,
                storage.pointer,
                storage.bytes
            )
        ) {
            (self.handle.storage, self.states, self.features) = (Some(storage), states, features);
            self.read_back();
            assert_eq!((&self.means, &self.variances), (&means, &variances));
            assert_eq!(self.ranges, vec![UNBOUNDED; features]);
            if draw.one_in(3) {
                self.set_ranges(draw);
            }
        }
    }

    /// Takes the parameters from the library, after it has changed them. They must be valid.
    pub fn read_back(&mut self) {
        let (held, len) =
            (unsafe { &*self.handle.pointer::<uhmm_gaussians>() }, self.states * self.features);
        [self.means, self.variances] = [held.means, held.variances]
            .map(|table| unsafe { std::slice::from_raw_parts(table, len) }.to_vec());
        self.ranges =
            unsafe { std::slice::from_raw_parts(held.ranges.cast(), self.features) }.to_vec();
        assert!(all_finite(&self.means) && self.variances.iter().copied().all(is_scale));
        assert!(self.ranges.iter().all(ranges::is_valid));
    }

    /// The library's scores for a reading, once they have been checked.
    fn scores(&self, call: &Call, reading: &[f32]) -> Vec<f32> {
        let mut scores = vec![f32::NAN; self.states];
        if call!(
            call,
            uhmm_gaussians_scores(
                call.handle(&self.handle),
                call.input(reading),
                call.output(&mut scores)
            )
        ) {
            self.check_scores(reading, &scores);
        }
        scores
    }

    fn check_scores(&self, reading: &[f32], scores: &[f32]) {
        let empty = reading.iter().filter(|value| value.is_nan()).count();
        let cost = WILD * (ranges::ignored(&self.ranges, reading) - empty) as f64;
        let parameters = self.means.chunks(self.features).zip(self.variances.chunks(self.features));
        for (&score, (means, variances)) in scores.iter().zip(parameters) {
            let logs = (0..self.features)
                .filter(|&at| holds(self.ranges[at], reading[at]))
                .map(|at| 0.5 * (std::f64::consts::TAU * f64::from(variances[at])).ln());
            let weights = variances.iter().map(|&variance| 0.5 / f64::from(variance));
            let distance = cost + distance((reading, &self.ranges), means, weights);
            if score != f32::NEG_INFINITY || distance < 3e38 {
                let size = 1.0 + distance + logs.clone().map(f64::abs).sum::<f64>();
                assert_near(score, -distance - logs.sum::<f64>(), 1e-6 * size);
            }
        }
    }

    /// ln b(k, xₜ) for valid readings.
    pub fn logs(&self, readings: &Readings) -> Vec<f64> {
        let row = |t| match readings.get(t) {
            None => vec![0.0; self.states],
            Some(reading) => self.scores(&Call::sound(), reading),
        };
        (0..readings.len).flat_map(row).map(f64::from).collect()
    }
}

pub fn classifier(draw: &mut Draw) {
    let (call, handle, states, mut rng) =
        (Call::new(draw), Handle::default(), draw.size(257), draw.rng());
    let mut priors = normalised((0..states).map(|_| 1e-4 + rng.f64().powi(4)));
    draw.spoil(&mut priors, Draw::float);
    call.refuses(!(1..=256).contains(&states), UHMM_ERROR_SIZE);
    call.refuses(!priors.iter().all(|prior| (1e-36..=1.01).contains(prior)), UHMM_ERROR_PARAMETER);
    check_row(&call, &priors);
    call!(
        call,
        uhmm_classifier_init(call.value(handle.pointer::<u8>()), states, call.input(&priors))
    );

    let mut floor = uhmm::DEFAULT_FLOOR;
    if draw.one_in(2) {
        let (call, share) = (Call::new(draw), draw.float());
        call.refuses(!(0.0..=1.0).contains(&share), UHMM_ERROR_SETTING);
        if call!(call, uhmm_classifier_set_floor(call.handle(&handle), share)) {
            floor = share;
        }
    }

    let (call, quantised, mut scores) = (Call::new(draw), draw.one_in(2), vec![f32::NAN; states]);
    let (scale, zero_point) =
        (draw.float_or(1.0 / 256.0), draw.among(&[-128, -128, -127, 127, -129, 128, i32::MIN]));
    let outputs: Vec<i8> = (0..states).map(|_| rng.i8(..)).collect();
    let probabilities = match quantised {
        true => {
            outputs.iter().map(|&output| (f32::from(output) - zero_point as f32) * scale).collect()
        }
        false => draw.floats(states, |rng| rng.f32().powi(8)),
    };
    call.refuses(!probabilities.iter().all(|p| (0.0..=1.01).contains(p)), UHMM_ERROR_READING);
    let (classifier, results) = (call.handle(&handle), call.output(&mut scores));
    let succeeded = if quantised {
        call.refuses(
            !(scale > 0.0 && scale.is_finite() && (-128..128).contains(&zero_point)),
            UHMM_ERROR_SETTING,
        );
        call!(
            call,
            uhmm_classifier_scores_int8(
                classifier,
                call.input(&outputs),
                scale,
                zero_point,
                results
            )
        )
    } else {
        call!(call, uhmm_classifier_scores(classifier, call.input(&probabilities), results))
    };
    for state in (0..states).filter(|_| succeeded) {
        let ratio = (f64::from(probabilities[state]) / f64::from(priors[state])).max(floor.into());
        assert_near(f64::from(scores[state]).exp(), ratio, 1e-5 * ratio + 2e-45);
    }
}

pub fn codebook(draw: &mut Draw) {
    let (call, handle, symbols, features) =
        (Call::new(draw), Handle::default(), draw.size(256), draw.size(9));
    let (centres, weights) =
        (any_values(draw, symbols * features), draw.floats(features, |rng| 0.1 + rng.f32()));
    call.refuses(!(1..=255).contains(&symbols) || features == 0, UHMM_ERROR_SIZE);
    call.refuses(!all_finite(&centres), UHMM_ERROR_PARAMETER);
    call.refuses(!weights.iter().copied().all(is_scale), UHMM_ERROR_SETTING);
    call!(
        call,
        uhmm_codebook_init(
            call.value(handle.pointer::<u8>()),
            symbols,
            features,
            call.input(&centres),
            call.input(&weights)
        )
    );

    let mut ranges = vec![UNBOUNDED; features];
    if draw.one_in(2) {
        let call = Call::new(draw);
        let given = any_ranges(draw, &call, &centres[..features.min(centres.len())]);
        if call!(call, uhmm_codebook_set_ranges(call.handle(&handle), call.input(&given))) {
            ranges = given;
        }
    }

    let reading = any_values(draw, features);
    let reading = with_missing(draw, reading);
    let distances: Vec<f64> = (centres.chunks(features.max(1)))
        .map(|centre| distance((&reading, &ranges), centre, weights.iter().copied().map(f64::from)))
        .collect();
    let least = distances.iter().copied().fold(f64::INFINITY, f64::min);
    let measuring = |draw: &mut Draw| {
        let call = Call::new(draw);
        call.refuses(least > 4e38, UHMM_ERROR_READING);
        call.may_refuse(least > 3e38, UHMM_ERROR_READING);
        call
    };

    let (call, mut count, ignored) =
        (Call::new(draw), usize::MAX, ranges::ignored(&ranges, &reading));
    let (held, input) = (call.handle(&handle), call.input(&reading));
    let succeeded = call!(call, uhmm_codebook_ignored(held, input, call.value(&mut count)));
    assert_eq!(count, if succeeded { ignored } else { usize::MAX });

    let (call, mut symbol) = (measuring(draw), 0xFE_u8);
    call.refuses(!all_finite(&reading), UHMM_ERROR_READING);
    if call!(
        call,
        uhmm_codebook_symbol(call.handle(&handle), call.input(&reading), call.value(&mut symbol))
    ) {
        if ignored == features {
            return assert_eq!(symbol, UHMM_MISSING);
        }
        let (chosen, lower) = distances[..=symbol.into()].split_last().unwrap();
        assert_near(*chosen, least, 2e-6 * least + 1e-43);
        assert!(!lower.contains(chosen));
    }
}
