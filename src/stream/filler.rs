//! Telling whether a sequence fits the class that a bank picked.
//!
//! The *filler* may use any state of any of the bank's models, for as long as it likes, and pays to
//! switch. A gesture pays far less for the same switches, but only if they come in its own order. So
//! its model leads the filler on the real thing, and not on a frozen, shuffled or reversed one. This
//! is the threshold model of Lee and Kim (1999), with one price for every switch.

use crate::emission::evidence::{Evidence, Missing, Unit, WILD};
use crate::numeric::hint::cold;
use crate::numeric::math::{max, power_of_two, quick_ln};
use crate::numeric::score::Score;
use crate::numeric::total::Total;
use crate::numeric::words::{cast, cast_mut, recast, take_one, view_one, words};

/// The price of a switch in nats, and as a probability.
const SWITCH_NATS: i16 = 20;
const SWITCH: f32 = 2.061_153_6e-9;

words! {
    /// What training found that real sequences reach.
    #[derive(Default)]
    pub struct Thresholds<S> {
        /// The least lead over the filler, for each observation.
        pub lead: S,
        /// The least log-likelihood for each observation.
        pub score: S,
        /// The models that are classes. One after them is the background, which nothing fits.
        pub classes: u32,
    }
}

words! {
    /// A filler without its θ, which is only read.
    pub struct FillerView<S> {
        /// What takes max θ out of the row. If θ is in logarithms it is ln max θ, to subtract, and otherwise
        /// 1 / max θ, to multiply by. The total has ln max θ.
        normaliser: S,
        /// The observations so far.
        steps: u32,
        /// The observations with nothing missing.
        whole: u32,
        /// The observations with a wild feature.
        glitches: u32,
        /// The wild features in all the observations.
        wild: u32,
        total: Total,
    }
}

/// One step of the filler's Viterbi. θ has an entry for each state of each model:
/// θₜ(k) = b(k, xₜ)·max(θₜ₋₁(k), maxᵢ θₜ₋₁(i)·switch). Those are probabilities if the emission has
/// them to hand, and otherwise their logarithms.
#[derive(Debug)]
pub struct Filler<'a, S> {
    state: &'a mut FillerView<S>,
    /// θ for the models that it has yet to see in this step.
    theta: &'a mut [S],
    /// The greatest θ so far in this step, if θ is in logarithms.
    max_log: S,
    /// The bits of the greatest θ so far in this step, if θ is in probabilities, and otherwise 0.
    max_probability_bits: u32,
}

impl<'a, S: Score> Filler<'a, S> {
    /// The filler in [`filler_words`](crate::model::sizes::filler_words).
    #[inline(always)]
    pub fn over(mut words: &'a mut [u32]) -> Option<Self> {
        Some(Self {
            state: take_one(&mut words)?,
            theta: cast_mut(words),
            max_log: S::IMPOSSIBLE,
            max_probability_bits: 0,
        })
    }

    /// Takes in the next model's evidence.
    #[inline(always)]
    pub fn see(&mut self, evidence: Evidence<S>) {
        let Some(theta) = self.theta.split_off_mut(..evidence.row.len()) else { return };
        if evidence.unit == Unit::Scores || !S::FLOATS {
            let floor = S::whole(-SWITCH_NATS);
            for (theta, &entry) in theta.iter_mut().zip(evidence.row) {
                let score = if evidence.unit == Unit::Scores { entry } else { S::ln(entry) };
                *theta = score.plus(max(theta.minus(self.state.normaliser), floor));
                self.max_log = max(*theta, self.max_log);
            }
            return;
        }
        let (scale, floor): (f32, f32) = if self.state.steps == 0 {
            (0.0, 1.0)
        } else {
            (recast(self.state.normaliser), SWITCH)
        };
        // Probabilities are in the order of their bits.
        for (theta, factor) in
            cast_mut::<_, f32>(theta).iter_mut().zip(cast::<_, f32>(evidence.row))
        {
            *theta = factor * f32::from_bits((*theta * scale).to_bits().max(floor.to_bits()));
            self.max_probability_bits = theta.to_bits().max(self.max_probability_bits);
        }
        self.max_probability_bits = self.max_probability_bits.max(power_of_two(-90).to_bits());
    }

    /// Ends the step.
    #[inline(always)]
    pub fn finish(self, missing: Missing) {
        let Self { state, max_log, max_probability_bits, .. } = self;
        if max_probability_bits == 0 {
            state.normaliser = if max_log.is_possible() { max_log } else { S::ZERO };
            state.normaliser.add_to(&mut state.total);
        } else {
            let max_probability = f32::from_bits(max_probability_bits);
            state.normaliser = recast(1.0 / max_probability);
            state.total.add(quick_ln(max_probability));
        }
        state.steps = state.steps.saturating_add(1);
        state.whole = state.whole.saturating_add((missing.count() == 0).into());
        if missing.wild() > 0 {
            cold();
            state.glitches = state.glitches.saturating_add(1);
            state.wild = state.wild.saturating_add(missing.wild() as u32);
            missing.charge(&mut state.total);
        }
    }
}

impl<S: Score> FillerView<S> {
    /// See [`Filler::over`].
    pub fn over(mut words: &[u32]) -> Option<Self> {
        view_one(&mut words).copied()
    }

    /// The log-probability of its best path.
    pub fn score(&self) -> S::LogProb {
        S::log_prob(self.total)
    }

    /// Whether the observations so far fit the model at `index`, which gives them `log_likelihood`.
    pub fn fits(&self, least: &Thresholds<S>, index: usize, log_likelihood: S::LogProb) -> bool {
        // A missing feature scores 0, which may be less than a real one does.
        let scored = if least.score > S::ZERO { self.whole } else { self.steps };
        // Wild features count as missing ones do, unless over a quarter of the observations have them.
        let excused = if self.glitches <= self.steps / 4 { self.wild } else { 0 };
        index < least.classes as usize
            && self.steps > 0
            && S::margin(log_likelihood, self.score()) >= least.lead.times(self.steps)
            && S::margin(log_likelihood, S::whole(-WILD).times(excused))
                >= least.score.times(scored)
    }
}
