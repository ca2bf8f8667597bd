//! Scaled products, for a chain that mixes.
//!
//! # Why nothing is lost
//! Every transition is at least ε = 2⁻³⁰. So each entry of a prediction lies between ε·m and m, where
//! m is the mass of the vector before, and that has two consequences.
//!
//! A state whose evidence is below ε²·2⁻²⁴ = 2⁻⁸⁴ of the best adds less than 2⁻²⁴ to any later
//! prediction. It can be dropped for good, and is, by the same rule on every target.
//!
//! Any one entry of a prediction shows the scale of them all. While the first is from 2²⁰ to 2⁶⁵, no
//! term of the next step is below 2²⁰·ε·2⁻⁸⁴·ε = 2⁻¹²⁴, or above 2⁶⁵·2²⁵ / ε. So nothing underflows,
//! and since scaling by a power of two is exact, it does not matter at which step that is done.

use super::{Form, Reversible};
use crate::Error;
use crate::emission::{Emission, Evidence};
use crate::kernel::{self, Matrix, SOFT_FLOAT, lanes};
use crate::model::chain::{Chain, Products};
use crate::model::check::UNBOUNDED;
use crate::numeric::cold;
use crate::numeric::exp::weights;
use crate::numeric::math::{floor_log2, flush, power_of_two, quick_ln, split};
use crate::numeric::rows::get;
use crate::numeric::score::Score;
use crate::numeric::total::{Shift, Total};

/// With more states than this it pays to look for sources that cannot matter.
const FEW: usize = 8;
/// The first entry of a prediction is kept from 2 to the one power to 2 to the other.
const WINDOW: [i32; 2] = [20, 65];
/// Rescaling moves it by this many doublings at a time.
const LEAP: i32 = 36;

/// Plain products under one power of two. See the module's argument.
#[derive(Clone, Copy, Debug)]
pub struct Mixing;

/// Takes out the greatest score, unless it is impossible.
#[inline(always)]
fn take_top(top: f32, mut take: impl FnMut(Shift)) -> Option<()> {
    if !top.is_possible() {
        return None;
    }
    take(Shift { doublings: 0.0, nats: top });
    Some(())
}

/// Brings a prediction into the window, and returns the doublings taken out, unless it is all zeros.
#[inline(always)]
fn rescale(vector: &mut [f32]) -> Option<f32> {
    let (mut first, mut doublings) = (*vector.first()?, 0);
    if !(f32::MIN_POSITIVE.to_bits()..f32::INFINITY.to_bits()).contains(&first.to_bits()) {
        return None;
    }
    let leap = if floor_log2(first) < WINDOW[0] { LEAP } else { -LEAP };
    loop {
        for entry in vector.iter_mut() {
            *entry *= power_of_two(leap);
        }
        (first, doublings) = (*vector.first()?, doublings - leap);
        if is_in_window(first) {
            return Some(doublings as f32);
        }
    }
}

#[inline(always)]
fn is_in_window(entry: f32) -> bool {
    (power_of_two(WINDOW[0]).to_bits()..power_of_two(WINDOW[1]).to_bits())
        .contains(&entry.to_bits())
}

/// A start probability may be 0, or as low as 2⁻¹²⁶. So the first step begins at 2¹⁰⁰, and a score
/// counts twice as far back, from the best of a state that can start.
#[inline(always)]
fn begin(
    start: &[f32],
    vector: &mut [f32],
    weigh: impl Fn(f32, f32) -> f32,
    row: &[f32],
) -> Option<()> {
    let mut mass = 0.0;
    for (entry, (start, &evidence)) in vector.iter_mut().zip(start.iter().zip(row)) {
        *entry = flush(weigh(start * power_of_two(100), evidence), power_of_two(-100));
        mass += *entry;
    }
    // What could not be told from 0 in a belief goes too.
    let least = flush(mass, power_of_two(-26)) * power_of_two(-100);
    vector.iter_mut().for_each(|entry| *entry = flush(*entry, least));
    (mass > 0.0).then_some(())
}

#[inline(never)]
fn begin_with_factors(start: &[f32], factors: &[f32], vector: &mut [f32]) -> Option<f32> {
    begin(start, vector, |start, factor| start * factor, factors).map(|()| 0.0)
}

/// Returns the nats that it took out.
#[inline(never)]
fn begin_with_scores(start: &[f32], scores: &[f32], vector: &mut [f32]) -> Option<f32> {
    let possible = scores.iter().zip(start).filter(|(_, start)| start.to_bits() != 0);
    let top =
        possible.fold(f32::NEG_INFINITY, |top, (&score, _)| if score > top { score } else { top });
    let weigh = |start: f32, score: f32| {
        let [root] = weights([0.5 * (score - top)], 104);
        if score <= top { start * root * root } else { 0.0 }
    };
    begin(start, vector, weigh, scores).filter(|()| top > f32::NEG_INFINITY).map(|()| top)
}

impl Mixing {
    /// Whether this form is safe for a model.
    #[inline(always)]
    pub fn suits<const N: usize>(chain: &Chain<N>, emission: &impl Emission) -> bool {
        chain.mixes() && emission.is_moderate()
    }

    /// The same for one step.
    #[inline(always)]
    pub(super) fn takes<const N: usize>(chain: &Chain<N>, evidence: Evidence) -> bool {
        chain.mixes() && !matches!(evidence, Evidence::Factors { moderate: false, .. })
    }
}

impl Form for Mixing {
    type Domain = Products;
    const ROWS: usize = 1;
    const PLAIN: Self = Self;
    const ONE: f32 = 1.0;

    #[inline(always)]
    fn narrowed<'a, const N: usize>(chain: Chain<'a, N>) -> Result<Chain<'a, N>, Error> {
        chain.mixing()
    }

    #[inline(always)]
    fn begin<const N: usize>(
        chain: &Chain<N>,
        evidence: Evidence,
        vector: &mut [f32],
        mut take: impl FnMut(Shift),
    ) -> Option<Self> {
        let nats = match evidence {
            Evidence::Factors { row, .. } => begin_with_factors(chain.start(), row, vector)?,
            Evidence::Logs(logs) => begin_with_scores(chain.start(), logs.row, vector)?,
        };
        take(Shift { doublings: -100.0, nats });
        Some(Self)
    }

    /// Scores tend to leave most of many states far behind. All the sources that are below this
    /// chain's own ε·2⁻²² / N of the mass add less than 2⁻²² to a prediction, and are left out.
    #[inline(always)]
    fn step<const N: usize>(
        self,
        chain: &Chain<N>,
        evidence: Evidence,
        (from, to): (&[f32], &mut [f32]),
        mut take: impl FnMut(Shift),
    ) -> Option<Self> {
        let from = from.get(..chain.states())?;
        let least = (matches!(evidence, Evidence::Logs(_)) && from.len() > FEW).then(|| {
            let halvings = chain.decay().min(64)
                + 22
                + (usize::BITS - (from.len() - 1).leading_zeros()) as i32;
            f32::from_bits(lanes::sum(from).to_bits().saturating_sub((halvings << 23) as u32))
        });
        // Weights that come first leave the registers to a small prediction.
        let (row, top): ([f32; N], f32);
        let evidence = match evidence {
            Evidence::Logs(logs)
                if kernel::fits_registers::<N>() && !SOFT_FLOAT && !kernel::fits_helium::<N>() =>
            {
                (row, top) = lanes::weights(logs.row.first_chunk()?);
                take_top(top, &mut take)?;
                Evidence::Factors { row: &row, decay: UNBOUNDED, moderate: true }
            }
            _ => evidence,
        };
        kernel::dense_sum_product(chain.dense(), (from, least), to);
        self.update(chain, evidence, to, take)
    }

    /// A chain that mixes has no end probabilities.
    #[inline(always)]
    fn end<const N: usize>(
        self,
        _: &Chain<N>,
        _: &mut [f32],
        _: impl FnMut(Shift),
    ) -> Option<Self> {
        Some(self)
    }

    #[cfg(helium)]
    #[inline(always)]
    fn store(self, vector: &[f32], to: &mut [f32]) {
        lanes::scale(to, vector, 1.0);
    }

    #[inline(always)]
    fn measure(self, vector: &mut [f32], _: impl FnMut(Shift)) -> Option<f32> {
        Some(lanes::sum(vector)).filter(|mass| mass.to_bits() != 0)
    }

    #[inline(always)]
    fn shares(self, vector: &[f32], mass: f32, shares: &mut [f32]) {
        lanes::scale(shares, vector, 1.0 / mass);
    }

    fn log_share(self, vector: &[f32], mass: f32, state: usize) -> f32 {
        quick_ln(flush(get(vector, state) / mass, power_of_two(-110)))
    }

    #[inline(always)]
    fn log_mass(mass: f32, before: f32, mut total: Total) -> f32 {
        let (mantissa, doublings) = split(before);
        total.add_doublings(-doublings);
        total.plus_ln(mass / mantissa)
    }
}

impl Reversible for Mixing {
    #[inline(always)]
    fn predict<const N: usize>(
        self,
        (_, matrix): (&Chain<N>, Matrix<N>),
        from: &[f32],
        to: &mut [f32],
    ) -> Self {
        kernel::dense_sum_product(matrix, (from, None), to);
        Self
    }

    #[inline(always)]
    fn update<const N: usize>(
        self,
        chain: &Chain<N>,
        evidence: Evidence,
        vector: &mut [f32],
        mut take: impl FnMut(Shift),
    ) -> Option<Self> {
        let vector = vector.get_mut(..chain.states())?;
        if !is_in_window(*vector.first()?) {
            cold();
            take(Shift { doublings: rescale(vector)?, nats: 0.0 });
        }
        match evidence {
            Evidence::Factors { row, .. } => lanes::zip_with(vector, row, |entry, b| entry * b),
            Evidence::Logs(logs) => {
                let scores = logs.row.get(..vector.len())?;
                if let Some(top) = lanes::weigh_at_once::<N>(vector, scores) {
                    return take_top(top, take).map(|()| Self);
                }
                let top = lanes::greatest(scores);
                take_top(top, take)?;
                lanes::weigh::<N>(vector, scores, top);
            }
        }
        Some(Self)
    }
}
