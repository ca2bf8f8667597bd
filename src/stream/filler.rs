//! Telling whether a sequence fits the class that a bank picked.
//!
//! The *filler* may use any state of any of the bank's models, for as long as it likes, and pays to
//! switch. A gesture pays far less for the same switches, but only if they come in its own order. So
//! its model leads the filler on the real thing, and not on a frozen, shuffled or reversed one. This
//! is the threshold model of Lee and Kim (1999), with one price for every switch.

use crate::emission::{Emission, Evidence};
use crate::numeric::math::{power_of_two, quick_ln};
use crate::numeric::score::Score;
use crate::numeric::words::{cast, cast_mut};

/// The price of a switch in nats, and as a probability.
const SWITCH: (i16, f32) = (20, 2.061_153_6e-9);

/// What training found that real sequences reach.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct Thresholds<S = f32> {
    /// The least lead over the filler, for each observation.
    pub lead: S,
    /// The least log-likelihood for each observation.
    pub score: S,
    /// The models that are classes. One after them is the background, which nothing fits.
    pub classes: u32,
}

/// The filler's Viterbi, without its row of θ, which has an entry for each state of each model:
/// θₜ(k) = b(k, xₜ)·max(θₜ₋₁(k), maxᵢ θₜ₋₁(i)·switch). Those are probabilities if the emission has
/// them to hand, and otherwise their logarithms.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct Filler<S: Score = f32> {
    /// What takes the greatest θ out of the row: its logarithm, or its reciprocal. The total has it.
    top: S,
    /// The observations, and those of them with nothing missing.
    steps: u32,
    whole: u32,
    total: S::Total,
}

impl<S: Score> Filler<S> {
    /// One that has seen nothing.
    pub const NEW: Self = Self { top: S::ZERO, steps: 0, whole: 0, total: S::NO_TOTAL };

    /// Takes in an observation. `work` has a row if the emissions need one.
    #[inline(never)]
    pub fn push<E: Emission<S>>(
        &mut self,
        emissions: impl Iterator<Item = E>,
        admitted: E::Admitted<'_>,
        (mut theta, work): (&mut [S], &mut [S]),
    ) -> Option<()> {
        let (mut top, mut greatest) = (S::IMPOSSIBLE, 0);
        let floor = S::split(S::whole(-SWITCH.0)).0;
        for emission in emissions {
            let theta = theta.split_off_mut(..emission.states())?;
            match emission.evidence(admitted, work)? {
                Evidence::Logs(logs) => {
                    for (theta, &log) in theta.iter_mut().zip(logs.row) {
                        let stayed = theta.minus(self.top);
                        *theta = log.plus(if stayed > floor { stayed } else { floor });
                        top = if *theta > top { *theta } else { top };
                    }
                }
                Evidence::Factors { row, .. } => {
                    let (scale, floor) = match self.steps {
                        0 => (0.0, 1.0_f32),
                        _ => (*cast::<_, f32>(&[self.top]).first()?, SWITCH.1),
                    };
                    // Probabilities are in the order of their bits.
                    for (theta, factor) in cast_mut::<_, f32>(theta).iter_mut().zip(row) {
                        *theta = factor
                            * f32::from_bits((*theta * scale).to_bits().max(floor.to_bits()));
                        greatest = theta.to_bits().max(greatest).max(power_of_two(-90).to_bits());
                    }
                }
            }
        }
        let log;
        [self.top, log] = match f32::from_bits(greatest) {
            _ if greatest == 0 || !S::FLOATS => [if top.is_possible() { top } else { S::ZERO }; 2],
            greatest => *cast(&[1.0 / greatest, quick_ln(greatest)]).first_chunk()?,
        };
        S::add(&mut self.total, log.join(S::ZERO));
        self.steps = self.steps.saturating_add(1);
        self.whole = self.whole.saturating_add((E::ignored(admitted) == 0).into());
        Some(())
    }

    /// The log-probability of its best path.
    pub fn score(&self) -> S::LogProb {
        S::log_prob(self.total)
    }

    /// Whether the observations so far fit the model at `index`, which gives them `log_likelihood`.
    pub fn fits(&self, least: &Thresholds<S>, index: usize, log_likelihood: S::LogProb) -> bool {
        // A missing feature scores 0, which may be less than a real one does.
        let scored = if least.score > S::ZERO { self.whole } else { self.steps };
        index < least.classes as usize
            && self.steps > 0
            && S::margin(log_likelihood, self.score()) >= least.lead.times(self.steps)
            && log_likelihood >= least.score.times(scored)
    }
}
