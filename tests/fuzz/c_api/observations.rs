//! Sequences of symbols or scores, valid or not, in the form that a model takes.

use crate::call::Call;
use crate::draw::Draw;
use crate::model::Model;
use uhmm::ffi::{fixed::*, model::*, scores::*, status::*, symbols::*};

pub struct Observations {
    pub len: usize,
    /// Which function of a family takes them: for symbols, scores, and then both in fixed point.
    pub family: usize,
    pub symbols: Vec<u8>,
    /// The bits of each `f32` or `i32`.
    pub scores: Vec<u32>,
    /// ln b(k, xₜ), one row a step. A row that is not valid has a NaN.
    pub logs: Vec<f64>,
    states: usize,
}

/// A length for which the reference is quick.
pub fn any_len(draw: &mut Draw, states: usize) -> usize {
    draw.size((20_000 / (states * states)).clamp(3, 300))
}

/// States, a few of which may be out of range.
pub fn any_path(draw: &mut Draw, model: &Model, len: usize) -> Vec<u8> {
    let mut path = model.spec.path(&mut draw.rng(), len);
    draw.spoil(&mut path, Draw::byte);
    path
}

impl Observations {
    pub fn draw(draw: &mut Draw, model: &Model) -> Self {
        let (spec, states, len) = (&model.spec, model.states(), any_len(draw, model.states()));
        let scored = draw.one_in(3) != (spec.symbols == 0);
        let family = 2 * usize::from(model.fixed) + usize::from(scored);
        let (mut symbols, mut scores, mut logs) = (Vec::new(), Vec::new(), Vec::new());
        if scored {
            let scale = draw.among(&[1.0, 10.0, 1e-3, 100.0, 1e4, 1e9, 1e20, f32::MAX]);
            let mut floats = spec.any_scores(&mut draw.rng(), len, scale);
            draw.spoil(&mut floats, Draw::float);
            (scores, logs) = floats.into_iter().map(|score| encode(score, model.fixed)).unzip();
        } else {
            symbols = match spec.symbols {
                0 => vec![UHMM_MISSING; len],
                _ => spec.any_symbols(&mut draw.rng(), len),
            };
            // Long runs leave states far behind, and then bring them back.
            if draw.one_in(4) {
                symbols.sort_unstable();
            }
            draw.spoil(&mut symbols, Draw::byte);
            for &symbol in &symbols {
                logs.extend((0..states).map(|state| match usize::from(symbol) {
                    _ if symbol == UHMM_MISSING => 0.0,
                    x if x < spec.symbols => {
                        f64::from(spec.emission[state * spec.symbols + x]).ln()
                    }
                    _ => f64::NAN,
                }));
            }
        }
        let this = Self { len, family, symbols, scores, logs, states };
        this.check(model);
        this
    }

    pub fn are_scores(&self) -> bool {
        self.family % 2 == 1
    }

    /// The status for one that is not valid.
    pub fn fault(&self) -> uhmm_status {
        if self.are_scores() { UHMM_ERROR_SCORE } else { UHMM_ERROR_SYMBOL }
    }

    pub fn first_invalid(&self) -> Option<usize> {
        self.logs.iter().position(|log| log.is_nan()).map(|index| index / self.states)
    }

    /// Gives them all to a call.
    pub fn input<C>(&self, call: &Call) -> *const C {
        call.refuses(self.first_invalid().is_some(), self.fault());
        if self.are_scores() { call.input(&self.scores) } else { call.input(&self.symbols) }
    }

    /// The check function must find the first invalid one.
    fn check(&self, model: &Model) {
        let (call, mut position) = (Call::sound(), usize::MAX);
        if self.family < 3 && model.handle.is_ready() {
            call!(
                call,
                [uhmm_check_symbols, uhmm_check_scores, uhmm_fixed_check_symbols][self.family](
                    call.handle(&model.handle),
                    self.input(&call),
                    self.len,
                    &mut position
                )
            );
            assert_eq!(position, self.first_invalid().unwrap_or(usize::MAX));
        }
    }
}

/// The bits of a score, and what they stand for.
fn encode(score: f32, fixed: bool) -> (u32, f64) {
    match (score * UHMM_FIXED_ONE as f32) as i32 {
        _ if !fixed => {
            (score.to_bits(), if score < f32::INFINITY { score.into() } else { f64::NAN })
        }
        i32::MIN => (i32::MIN as u32, f64::NEG_INFINITY),
        score => (score as u32, f64::from(score) / f64::from(UHMM_FIXED_ONE)),
    }
}
