//! Parts: their scores against f64, and training that always leaves parameters which can be built again.

use crate::call::{Call, Handle};
use crate::draw::Draw;
use crate::ranges::{Range, WILD, any_ranges, holds};
use crate::sizes::*;
use std::f64::consts::TAU;
use std::ptr::null_mut;
use uhmm::ffi::parts::*;
use uhmm::ffi::status::*;
use uhmm::ffi::training::uhmm_training_defaults;

const SYMBOLS: usize = 0;
const COUNTS: usize = 1;
const FULL: usize = 3;

struct Part {
    kind: usize,
    /// Its states, its features, and its symbols or components.
    sizes: [usize; 3],
    parameters: Vec<f32>,
    handle: Handle,
}

/// The log-density of some gaps under a covariance, by elimination.
fn log_density(mut gaps: Vec<f64>, mut covariance: Vec<Vec<f64>>) -> f64 {
    let mut log = 0.0;
    while let Some((gap, row)) = gaps.pop().zip(covariance.pop()) {
        let variance = row[gaps.len()];
        log -= 0.5 * ((TAU * variance).ln() + gap * gap / variance);
        for (i, (own, others)) in gaps.iter_mut().zip(&mut covariance).enumerate() {
            *own -= gap * row[i] / variance;
            others
                .iter_mut()
                .zip(&row)
                .for_each(|(entry, shared)| *entry -= row[i] * shared / variance);
        }
    }
    log
}

impl Part {
    fn ordinary(draw: &mut Draw) -> Self {
        let (kind, states, mut rng) = (draw.below(4), 1 + draw.below(4), draw.rng());
        let features = if kind == SYMBOLS { 1 } else { 1 + draw.size(15) % 16 };
        let size = if kind == COUNTS { 1 } else { 1 + draw.below(4) };
        let (all, scale) = (states * size, draw.among(&[1.0, 1e-3, 1e4]));
        let mut parameters = vec![1.0 / size as f32; if kind == COUNTS { 0 } else { all }];
        parameters.extend(
            (0..all * features)
                .filter(|_| kind != SYMBOLS)
                .map(|_| scale * (0.1 + 5.0 * rng.f32())),
        );
        for _ in (0..all).filter(|_| kind > COUNTS) {
            let shared = Vec::from_iter((0..features).map(|_| rng.f32() - 0.5));
            let places = (0..features * features).map(|at| (at / features, at % features));
            let places = places.filter(|(i, j)| kind == FULL || i == j);
            parameters.extend(
                places.map(|(i, j)| {
                    scale * scale * (shared[i] * shared[j] + f32::from(i == j) / 4.0)
                }),
            );
        }
        Self { kind, sizes: [states, features, size], parameters, handle: Handle::default() }
    }

    fn init(&mut self, call: &Call) -> bool {
        let ([n, d, k], kind) = (self.sizes, self.kind);
        let bytes = [
            categorical_bytes(n, k),
            poisson_bytes(n, d),
            mixture_bytes(n, d, k),
            full_mixture_bytes(n, d, k),
        ];
        let (storage, part, given) = (
            call.buffer(bytes[kind], true),
            call.value(self.handle.pointer::<u64>()),
            call.input(&self.parameters),
        );
        let is_built = match kind {
            SYMBOLS => call!(
                call,
                uhmm_categorical_init(part, n, k, given, storage.pointer, storage.bytes)
            ),
            COUNTS => {
                call!(call, uhmm_poisson_init(part, n, d, given, storage.pointer, storage.bytes))
            }
            _ => call!(
                call,
                [uhmm_mixture_init, uhmm_full_mixture_init][kind - 2](
                    part,
                    n,
                    d,
                    k,
                    given,
                    storage.pointer,
                    storage.bytes
                )
            ),
        };
        self.handle.storage = Some(storage);
        is_built
    }

    /// ln b(state, reading), by the features that are `there`.
    fn score(&self, state: usize, reading: &[f32], there: &[usize]) -> f64 {
        let ([n, d, k], at) = (self.sizes, |place: usize| f64::from(self.parameters[place]));
        let component = |c: usize| {
            let spread = |i: usize, j: usize| match self.kind {
                FULL => at(n * k * (1 + d) + (c * d + i) * d + j),
                _ => at(n * k * (1 + d) + c * d + i) * f64::from(i == j),
            };
            let gaps =
                there.iter().map(|&i| f64::from(reading[i]) - at(n * k + c * d + i)).collect();
            at(c).ln()
                + log_density(
                    gaps,
                    there.iter().map(|&i| there.iter().map(|&j| spread(i, j)).collect()).collect(),
                )
        };
        let count = |&i: &usize| {
            let (x, rate) = (f64::from(reading[i].round()), at(state * d + i));
            let stirling = x * x.ln() - x + 0.5 * (TAU * x).ln() + 1.0 / (12.0 * x);
            x * rate.ln()
                - rate
                - if x < 50.0 {
                    (1..=x as u32).map(|own| f64::from(own).ln()).sum()
                } else {
                    stirling
                }
        };
        match self.kind {
            SYMBOLS => there.iter().map(|_| at(state * k + reading[0] as usize).ln()).sum(),
            COUNTS => there.iter().map(count).sum(),
            _ => {
                let each = Vec::from_iter((state * k..(state + 1) * k).map(component));
                let top = each.iter().copied().fold(f64::MIN, f64::max);
                top + each.iter().map(|own| (own - top).exp()).sum::<f64>().ln()
            }
        }
    }

    fn sample(&self, state: usize, seed: &mut u64) -> Vec<f32> {
        let (call, mut reading) = (Call::sound(), vec![0.0; self.sizes[1]]);
        call!(
            call,
            uhmm_parts_sample(self.handle.pointer(), 1, state as u8, seed, reading.as_mut_ptr())
        );
        assert!(!reading.iter().any(|value| value.is_nan()));
        reading
    }

    /// No score is NaN or +∞, and those of an `ordinary` part are f64's.
    fn check_scores(&self, draw: &mut Draw, reading: &[f32], ranges: Option<&[Range]>) {
        let (call, mut scores, mut ignored) = (Call::new(draw), vec![0.0_f32; self.sizes[0]], 0);
        let (part, given) = (call.handle(&self.handle), call.input(reading));
        if !call!(call, uhmm_parts_scores(part, 1, given, call.output(&mut scores), &mut ignored)) {
            return;
        }
        assert!(scores.iter().all(|&score| score < f32::INFINITY), "{scores:?}");
        let Some(ranges) = ranges else { return };
        let there = Vec::from_iter((0..reading.len()).filter(|&i| holds(ranges[i], reading[i])));
        assert_eq!(ignored, reading.len() - there.len());
        let wild = ignored - reading.iter().filter(|value| value.is_nan()).count();
        for (state, &score) in scores.iter().enumerate() {
            let exact = self.score(state, reading, &there) - WILD * wild as f64;
            let is_near = (f64::from(score) - exact).abs()
                <= 2e-5 * (exact.abs() + 10.0 * reading.len() as f64);
            assert!(
                is_near || (exact < -1e30 && score < -1e30),
                "{score} for {exact}: kind {}, {reading:?}",
                self.kind
            );
        }
    }
}

pub fn act(draw: &mut Draw) {
    let (mut part, call, mut seed) =
        (Part::ordinary(draw), Call::new(draw), u64::from(draw.byte()));
    let ordinary = part.parameters.clone();
    draw.spoil(&mut part.parameters, Draw::float);
    let is_ordinary = part.parameters == ordinary;
    for status in [UHMM_ERROR_PARAMETER, UHMM_ERROR_PROBABILITY, UHMM_ERROR_ROW_SUM] {
        call.may_refuse(!is_ordinary, status);
    }
    if !part.init(&call) {
        return assert!(!part.handle.is_ready());
    }
    let [least, greatest] =
        [[0.0, part.sizes[2] as f32 - 1.0], [0.0, 2e9], [f32::MIN, f32::MAX]][part.kind.min(2)];
    let (mut ranges, call) = (vec![[least, greatest]; part.sizes[1]], Call::sound());
    if draw.one_in(3) {
        let narrower = any_ranges(draw, &call, &part.sample(0, &mut seed));
        if call!(call, uhmm_part_set_ranges(part.handle.pointer(), narrower.as_ptr().cast())) {
            ranges =
                narrower.iter().map(|range| range.map(|end| end.clamp(least, greatest))).collect();
        }
    }
    for _ in 0..draw.size(40) {
        let state = draw.below(part.sizes[0]);
        let mut reading = part.sample(state, &mut seed);
        draw.spoil(&mut reading, |draw| if draw.one_in(2) { f32::NAN } else { draw.float() });
        part.check_scores(draw, &reading, is_ordinary.then_some(&ranges));
        let (call, before) = (Call::new(draw), part.handle.snapshot());
        call.refuses(reading.iter().any(|value| value.abs() > 1e17), UHMM_ERROR_READING);
        let is_counted = call!(
            call,
            uhmm_parts_count(call.handle(&part.handle), 1, state as u8, call.input(&reading))
        );
        assert!(is_counted || part.handle.snapshot() == before);
    }
    let mut training = uhmm_training_defaults();
    training.emission_pseudocount = draw.among(&[0.1, 0.0]);
    call!(call, uhmm_parts_commit(part.handle.pointer(), 1, &training, null_mut()));
    part.check_scores(draw, &part.sample(0, &mut seed), None);
    let learnt = unsafe {
        std::slice::from_raw_parts((*part.handle.pointer::<uhmm_part>()).parameters, ordinary.len())
    };
    Part { parameters: learnt.to_vec(), handle: Handle::default(), ..part }.init(&call);
}
