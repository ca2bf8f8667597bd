//! Evidence in its right measure.
//!
//! Readings that follow each other are not independent, so a Gaussian's evidence is counted too often, and real
//! sensors stray further than it allows. With m for a state's log-density at its mean, and a *depth* d = m − ln b,
//! the score is scale·(m − (ν + features)/2 · ln (1 + 2d/ν)). Those are the tails of Student's t.
//! A reading that lacks a feature has no such m, and is only scaled.
//!
//! Neighbouring states may be *copies*, which share one density and differ only in how far a visit has got.

use super::evidence::{Emission, Evidence, Missing};
use crate::error::Error;
use crate::model::source::Source;
use crate::numeric::integer;
use crate::numeric::math::quick_ln;
use crate::numeric::multiply::product;
use crate::numeric::rows::fill;
use crate::numeric::score::Score;
use crate::numeric::short::{LN_2, ONE};
use crate::numeric::words::{cast, flat, recast, words};

words! {
    /// What comes first in the record. Then come the densities, and the record of the emission that scores them.
    pub struct Tempering<S> {
 /// The number of densities.
        pub densities: u32,
        /// Above 0, and at most 1.
        pub scale: S,
        /// (ν + features) / 2.
        pub power: S,
        /// 2 / ν, or 0 for Gaussian tails.
        pub rate: S,
    }
}

words! {
    /// One state of the inner emission.
    pub struct Density<S> {
        /// ln b(k, μ). For a mixture, this is the greatest among its components, each with its weight.
        pub log_density_at_mean: S,
        /// The states of the chain that have it.
        pub copies: u32,
    }
}

/// Another emission, with its scores tempered.
#[derive(Clone, Copy, Debug)]
pub struct Tempered<'a, E, S = f32> {
    pub(crate) inner: E,
    tempering: &'a Tempering<S>,
    densities: &'a [Density<S>],
    states: usize,
}

/// A product, which in fixed point keeps every fraction bit of both.
#[inline(always)]
fn times<S: Score>(left: S, right: S) -> S {
    if S::FLOATS {
        return left.scaled(right);
    }
    recast((product(left.bits() as i32, right.bits() as i32) >> 16) as i32)
}

/// ln (1 + x) of an x that is not negative.
#[inline(always)]
fn ln_1p<S: Score>(x: S) -> S {
    if S::FLOATS {
        return recast(quick_ln(1.0 + recast::<_, f32>(x)));
    }
    recast(integer::ln(ONE as u64 + u64::from(x.bits())) - 16 * LN_2)
}

impl<'a, S: Score> Tempered<'a, (), S> {
    /// Takes all of a record that comes before the inner emission's.
    #[inline(always)]
    pub(crate) fn read(source: &mut impl Source<'a>, states: usize) -> Option<Self> {
        let tempering: &Tempering<S> = source.many(1)?.first()?;
        Some(Self {
            inner: (),
            tempering,
            densities: source.many(tempering.densities as usize)?,
            states,
        })
    }

    /// With the emission that `read` gives for so many states.
    #[inline(always)]
    pub(crate) fn around<E>(
        self,
        read: impl FnOnce(usize) -> Option<E>,
    ) -> Option<Tempered<'a, E, S>> {
        let Self { tempering, densities, states, .. } = self;
        if !(1..=states).contains(&densities.len()) {
            return None;
        }
        Some(Tempered { inner: read(densities.len())?, tempering, densities, states })
    }
}

impl<S: Score> Tempering<S> {
    /// Writes all of a record that comes before the inner emission's.
    pub fn write(&self, densities: &[Density<S>], record: &mut impl Extend<u32>) {
        record.extend(flat(self).iter().chain(cast(densities)).copied());
    }
}

impl<E: Emission<S>, S: Score> Tempered<'_, E, S> {
    /// The emission whose scores it tempers.
    pub fn inner(&self) -> E {
        self.inner
    }

    /// Whether no score can become NaN or +∞, or wrap.
    pub(crate) fn is_sound(&self) -> bool {
        let Tempering { scale, power, rate, .. } = *self.tempering;
        let is_within =
            |own: S, least, greatest| own >= S::whole(least) && own <= S::whole(greatest);
        (scale > S::ZERO && is_within(scale, 0, 1))
            && is_within(power, 0, 1024)
            && is_within(rate, 0, 2)
            && self.densities.iter().all(|own| {
                is_within(own.log_density_at_mean, -4096, 4096) && (1..=256).contains(&own.copies)
            })
            && self.densities.iter().map(|own| own.copies).sum::<u32>() == self.states as u32
    }

    /// Turns a score for each density, at the start of the row, into one for each state.
    #[inline(always)]
    fn temper(&self, row: &mut [S], missing: Missing) -> Option<()> {
        let Tempering { scale, power, rate, .. } = *self.tempering;
        let has_tails = rate.bits() != 0 && missing == Missing::NONE;
        let mut end = row.len();
        for (index, &Density { log_density_at_mean, copies }) in
            self.densities.iter().enumerate().rev()
        {
            let mut score = *row.get(index)?;
            let depth = crate::numeric::math::min(
                log_density_at_mean.wrapping_minus(score),
                deepest::<S>(),
            );
            if has_tails && depth > S::ZERO {
                score = log_density_at_mean.wrapping_minus(times(ln_1p(times(depth, rate)), power));
            }
            let first = end.checked_sub(copies as usize)?;
            fill(row.get_mut(first..end)?, times(score, scale));
            end = first;
        }
        Some(())
    }
}

/// The greatest depth that counts.
#[inline(always)]
fn deepest<S: Score>() -> S {
    if S::FLOATS { recast(1e30_f32) } else { S::whole(8192) }
}

impl<E: Emission<S>, S: Score> Emission<S> for Tempered<'_, E, S> {
    type Input<'x> = E::Input<'x>;
    type Admitted<'x> = E::Admitted<'x>;

    #[inline(always)]
    fn states(&self) -> usize {
        self.states
    }

    #[inline(always)]
    fn admit<'x>(&self, input: Self::Input<'x>) -> Result<Self::Admitted<'x>, Error> {
        self.inner.admit(input)
    }

    #[inline(always)]
    fn admit_for_all<'x>(&self, input: Self::Input<'x>) -> Result<Self::Admitted<'x>, Error> {
        self.inner.admit_for_all(input)
    }

    /// The inner emission must write its scores in the row.
    #[inline(always)]
    fn scores<'a, 'x: 'a, const N: usize>(
        &'a self,
        admitted: Self::Admitted<'x>,
        row: &'a mut [S],
    ) -> Option<Evidence<'a, S>> {
        let missing =
            self.inner.scores::<0>(admitted, row.get_mut(..self.densities.len())?)?.missing;
        self.temper(row, missing)?;
        Some(Evidence::scores(row, missing))
    }
}
