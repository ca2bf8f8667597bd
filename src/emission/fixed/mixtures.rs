//! Gaussian mixtures, with diagonal or full covariance.
//!
//! Each feature first becomes a *place* of up to 27 bits, on a scale that holds all the components. A component costs
//! Σz² nats, where each z is a row of its whitening triangle times the gaps between those places and its means.
//! If a feature is missing, the others count as independent. Beyond 512 nats a cost grows only as its logarithm, so
//! the nearest state stays the nearest, and nothing wraps.

use super::columns::weigh_wild;
use super::units::{FLOOR, MAX_FIXED_FEATURES, is_within, wild_charge};
use crate::emission::evidence::{Emission, Evidence, Missing};
use crate::emission::fringes::are_sound;
use crate::emission::parts::full::by_rows;
use crate::error::Error;
use crate::model::source::Source;
use crate::numeric::cost::{FRACTION_BITS, softplus};
use crate::numeric::hint::cold;
use crate::numeric::integer::ln;
use crate::numeric::multiply::product;
use crate::numeric::short::{LN_2, ONE};
use crate::numeric::words::{cast, view_many, view_one, words};
use heapless::Vec;

/// The fraction bits of z, and the most that it can be.
pub(super) const Z_BITS: i32 = 12;
const MAX_Z: i64 = 1 << 23;
/// The cost at which it begins to grow as its logarithm, and ln of that in Q16.
const KNEE: u64 = 512 << 16;
const LOG_KNEE: i32 = 25 * LN_2;

words! {
    /// What comes first in the record. Then come the columns, each state's components, and the fringes.
    pub(super) struct MixturesHeader {
        pub features: u32,
        /// The number of components in each state.
        pub components: u32,
        /// 1 with full covariance, and otherwise 0.
        pub is_full: u32,
        /// The words of the rest.
        pub len: u32,
    }
}

words! {
    /// A feature's place is (x − `reach`[0])·2^`shift`, once x has been limited to the reach.
    pub(super) struct Column {
        pub range: [i32; 2],
        pub reach: [i32; 2],
        pub shift: i32,
    }
}

words! {
    /// One feature of a component, apart from the others.
    ///
    /// A component is the logarithm of its weight, and one of these for each feature. With full covariance it goes on
    /// with its log-density at the mean, and then each row of its triangle after that row's shift.
    pub(super) struct Marginal {
        pub mean: i32,
        /// z is the gap times this, less so many bits.
        pub slope: i32,
        pub shift: u32,
        pub log_normaliser: i32,
    }
}

/// Gaussian mixtures in fixed point.
#[derive(Clone, Copy, Debug)]
pub struct FixedMixtures<'a> {
    states: usize,
    head: &'a MixturesHeader,
    table: &'a [u32],
}

type Places = Vec<i32, MAX_FIXED_FEATURES>;

/// z², with twice [`Z_BITS`], for a z with `shift` more.
#[inline(always)]
fn square(z: i64, shift: u32) -> u64 {
    let z = z.wrapping_shr(shift).clamp(-MAX_Z, MAX_Z) as i32;
    product(z, z) as u64
}

/// The cost of a sum of those.
#[inline(always)]
fn cost(squares: u64) -> i32 {
    match squares >> (2 * Z_BITS - 16) {
        near @ ..=KNEE => near as i32,
        far => KNEE as i32 + 128 * (ln(far) - LOG_KNEE),
    }
}

/// ln (eᵃ + eᵇ).
#[inline(always)]
fn either(a: i32, b: i32) -> i32 {
    const MORE_BITS: i32 = FRACTION_BITS - 16;
    let gap = a.abs_diff(b).min(16 * ONE as u32);
    a.max(b).wrapping_add((softplus(gap << MORE_BITS) >> MORE_BITS) as i32)
}

impl MixturesHeader {
    /// The words of one component.
    #[inline(always)]
    pub fn component_words(&self) -> usize {
        let features = self.features as usize;
        let triangle = if self.is_full == 0 { 0 } else { 1 + features + by_rows(features, 0) };
        1 + features * size_of::<Marginal>() / 4 + triangle
    }
}

/// One component's weighted log-density. A place that is missing is negative.
#[inline(always)]
fn log_density(mut words: &[u32], places: &[i32], is_complete: bool) -> Option<i32> {
    let mut log_density_at_mean = *view_one::<i32>(&mut words)?;
    let marginals = view_many::<Marginal>(&mut words, places.len())?;
    let mut squares = 0;
    if is_complete && let Some((&at_mean, mut rows)) = cast::<_, i32>(words).split_first() {
        let mut gaps = Places::new();
        for (place, own) in places.iter().zip(marginals) {
            gaps.push(place.wrapping_sub(own.mean)).ok()?;
            let (&shift, row) = rows.split_off(..=gaps.len())?.split_first()?;
            let terms = row.iter().zip(&gaps).map(|(&a, &b)| product(a, b));
            squares += square(terms.fold(0, i64::wrapping_add), shift as u32);
        }
        return Some(at_mean.wrapping_sub(cost(squares)));
    }
    for (place, own) in places.iter().zip(marginals).filter(|(place, _)| **place >= 0) {
        squares += square(product(place.wrapping_sub(own.mean), own.slope), own.shift);
        log_density_at_mean = log_density_at_mean.wrapping_add(own.log_normaliser);
    }
    Some(log_density_at_mean.wrapping_sub(cost(squares)))
}

impl<'a> FixedMixtures<'a> {
    /// Takes the next record.
    #[inline(always)]
    pub(crate) fn read(source: &mut impl Source<'a>, states: usize) -> Option<Self> {
        let head: &MixturesHeader = source.many(1)?.first()?;
        Some(Self { states, head, table: source.take_words(head.len as usize)? })
    }

    /// The numbers in a reading.
    pub fn features(&self) -> usize {
        self.head.features as usize
    }

    /// Whether it has just its columns, its components and its fringes. Any numbers in them are safe.
    pub(crate) fn is_sound(&self) -> bool {
        let (features, components) = (self.features(), self.head.components as usize);
        (1..=MAX_FIXED_FEATURES).contains(&features) && (1..=255).contains(&components) && {
            let all = (self.states * components).saturating_mul(self.head.component_words());
            let used = all.saturating_add(features * size_of::<Column>() / 4);
            self.table.get(used..).is_some_and(are_sound::<i32>)
        }
    }

    /// Writes each state's score. It is apart from the step, because it is the same for every stream.
    #[inline(never)]
    fn write_scores(&self, reading: &[i32], scores: &mut [i32]) -> Option<Missing> {
        let mut table = self.table;
        let mut places = Places::new();
        let mut missing = 0;
        let mut charge = 0;
        for (&value, column) in reading.iter().zip(view_many::<Column>(&mut table, reading.len())?)
        {
            let Column { range, reach: [least, greatest], shift } = *column;
            let above = value.min(greatest).max(least).wrapping_sub(least) as u32;
            let place =
                above.wrapping_shl(shift.max(0) as u32).wrapping_shr(shift.min(0).unsigned_abs());
            if !is_within(value, range) {
                cold();
                missing += 1;
                charge += wild_charge(value);
            }
            places.push(if is_within(value, range) { place as i32 } else { -1 }).ok()?;
        }
        for score in scores.iter_mut() {
            let mut sum = None;
            for _ in 0..self.head.components {
                let words = table.split_off(..self.head.component_words())?;
                let own = log_density(words, &places, missing == 0)?;
                sum = Some(sum.map_or(own, |sum| either(sum, own)));
            }
            *score = sum?.clamp(FLOOR, -FLOOR) - charge;
        }
        Some(if missing == 0 {
            Missing::NONE
        } else {
            weigh_wild(cast(table), reading, missing, scores)
        })
    }
}

impl Emission<i32> for FixedMixtures<'_> {
    type Input<'x> = &'x [i32];
    type Admitted<'x> = &'x [i32];

    #[inline(always)]
    fn states(&self) -> usize {
        self.states
    }

    #[inline(always)]
    fn admit<'x>(&self, reading: Self::Input<'x>) -> Result<Self::Admitted<'x>, Error> {
        if reading.len() == self.features() { Ok(reading) } else { Err(Error::Size) }
    }

    #[inline(always)]
    fn scores<'a, 'x: 'a, const N: usize>(
        &'a self,
        reading: Self::Admitted<'x>,
        scores: &'a mut [i32],
    ) -> Option<Evidence<'a, i32>> {
        let missing = self.write_scores(reading, scores)?;
        Some(Evidence::scores(scores, missing))
    }
}
