//! Writes the record of [`FixedMixtures`], on a host.

use super::mixtures::{Column, FixedMixtures, Marginal, MixturesHeader, Z_BITS};
use super::units::{FLOOR, MAX_FIXED_FEATURES, q16, whole, whole_range};
use crate::emission::fringes::Fringe;
use crate::emission::parts::full::{Full, MAX_CORRELATED, by_rows};
use crate::emission::ranges::Range;
use crate::error::Error;

use crate::numeric::words::flat;
use core::f64::consts::TAU;
use heapless::Vec;

/// The bits of a place, and of an entry of a triangle. So the sum of a row's products fits in 63.
const PLACE_BITS: i32 = 27;
const ENTRY_BITS: i32 = 29;
/// The scale of places reaches so many standard deviations beyond every mean.
const REACH: f64 = 64.0;
/// The narrowest Gaussian, in units of a reading and in places.
const LEAST_DEVIATION: f64 = 0.1;
const LEAST_PLACES: f64 = 4.0;

/// A mixture's parameters, in the units of the model.
#[derive(Clone, Copy, Debug)]
pub struct MixtureTables<'a> {
    /// The number of states.
    pub states: usize,
    /// One for each component of each state.
    pub weights: &'a [f32],
    /// A row of means for each component.
    pub means: &'a [f32],
    /// A row of variances for each component, or with full covariance a square table.
    pub spreads: &'a [f32],
    /// Each feature's valid values.
    pub ranges: &'a [Range],
    /// What 1 stands for in each feature of a reading.
    pub units: &'a [f64],
}

/// One component of those.
#[derive(Clone, Copy)]
struct Component<'a> {
    weight: f32,
    means: &'a [f32],
    spread: &'a [f32],
}

impl Component<'_> {
    fn is_full(&self) -> bool {
        self.spread.len() > self.means.len()
    }

    fn mean(&self, feature: usize) -> f64 {
        self.means.get(feature).copied().unwrap_or(0.0).into()
    }

    fn variance(&self, feature: usize) -> f64 {
        let place = if self.is_full() { feature * (self.means.len() + 1) } else { feature };
        self.spread.get(place).copied().unwrap_or(1.0).into()
    }
}

/// A logarithm in Q16, no greater in size than [`FLOOR`].
fn nats(nats: f64) -> i32 {
    q16(nats).clamp(FLOOR, -FLOOR)
}

/// The shift that gives the greatest of some entries, in z for each place, all its bits.
fn shift_for(entries: &[f64]) -> i32 {
    let greatest = entries.iter().fold(0.0, |most: f64, own| most.max(own.abs()));
    (ENTRY_BITS - Z_BITS - 1 - libm::ilogb(greatest).max(-100)).clamp(0, 63)
}

fn entry(value: f64, shift: i32) -> i32 {
    whole(libm::scalbn(value, Z_BITS + shift))
}

impl MixtureTables<'_> {
    fn components(&self) -> impl Iterator<Item = Component<'_>> {
        let (features, count) = (self.units.len().max(1), self.weights.len().max(1));
        let rows = self
            .means
            .chunks(features)
            .zip(self.spreads.chunks((self.spreads.len() / count).max(1)));
        self.weights.iter().zip(rows).map(|(&weight, (means, spread))| Component {
            weight,
            means,
            spread,
        })
    }

    /// The scale of one feature's places, unless its unit is too coarse or too fine.
    fn column(&self, feature: usize) -> Option<Column> {
        let unit = *self.units.get(feature)?;
        let range = *self.ranges.get(feature)?;
        let (mut ends, mut narrowest) = ([f64::MAX, f64::MIN], f64::MAX);
        for own in self.components() {
            let mean = own.mean(feature) / unit;
            let deviation = libm::sqrt(own.variance(feature)) / unit;
            let fits = mean.abs() < f64::from(i32::MAX);
            if !fits {
                return None;
            }
            ends = [
                ends[0].min(mean - REACH * deviation - 1.0),
                ends[1].max(mean + REACH * deviation + 1.0),
            ];
            narrowest = narrowest.min(deviation);
        }
        let reach = ends.map(whole);
        let shift = PLACE_BITS - 1 - libm::ilogb(f64::from(reach[1]) - f64::from(reach[0]));
        // A constant's only valid reading costs the same whatever the unit is.
        let suits = range[0] == range[1]
            || narrowest >= LEAST_DEVIATION && libm::scalbn(narrowest, shift) >= LEAST_PLACES;
        suits.then_some(Column { range: whole_range(range, unit), reach, shift })
    }

    fn write_component(
        &self,
        own: Component,
        columns: &[Column],
        add: &mut impl FnMut(&[i32]),
    ) -> Option<()> {
        let (features, log_weight) = (columns.len(), libm::log(own.weight.into()));
        // What one place stands for. A constant has no gap from its mean.
        let step = |feature: usize| {
            let (column, unit) = (columns.get(feature)?, self.units.get(feature)?);
            Some(if column.range[0] == column.range[1] {
                0.0
            } else {
                libm::scalbn(*unit, -column.shift)
            })
        };
        add(&[nats(log_weight)]);
        for (feature, (column, unit)) in columns.iter().zip(self.units).enumerate() {
            let above = own.mean(feature) / unit - f64::from(column.reach[0]);
            let slope = step(feature)? / libm::sqrt(2.0 * own.variance(feature));
            let shift = shift_for(&[slope]);
            add(flat(&Marginal {
                mean: whole(libm::scalbn(above, column.shift)),
                slope: entry(slope, shift),
                shift: shift as u32,
                log_normaliser: nats(-0.5 * libm::log(TAU * own.variance(feature))),
            }));
        }
        if !own.is_full() {
            return Some(());
        }
        let mut table = [0.0; 1 + MAX_CORRELATED + by_rows(MAX_CORRELATED, 0)];
        let density = Full::density(log_weight as f32, own.means, own.spread, &mut table)?;
        add(&[nats(density.at_mean.into())]);
        for row in 0..features {
            let mut entries = Vec::<f64, MAX_CORRELATED>::new();
            for column in 0..=row {
                entries.push(f64::from(density.entry(row, column)) * step(column)?).ok()?;
            }
            let shift = shift_for(&entries);
            add(&[shift]);
            entries.iter().for_each(|&value| add(&[entry(value, shift)]));
        }
        Some(())
    }
}

impl FixedMixtures<'_> {
    /// Writes the record for some mixtures, and for fringes in the units of the model.
    ///
    /// # Errors
    /// [`Error::Size`], or [`Error::Parameter`] with a column whose unit is too coarse or too fine for it.
    pub fn write(
        tables: &MixtureTables,
        fringes: &[Fringe<f32>],
        record: &mut impl Extend<i32>,
    ) -> Result<(), Error> {
        let mut columns = Vec::<Column, MAX_FIXED_FEATURES>::new();
        for row in 0..tables.units.len() {
            columns
                .push(tables.column(row).ok_or(Error::Parameter { row })?)
                .map_err(|_| Error::Size)?;
        }
        let mut head = MixturesHeader {
            features: columns.len() as u32,
            components: tables.weights.len().checked_div(tables.states).ok_or(Error::Size)? as u32,
            is_full: tables.components().any(|own| own.is_full()).into(),
            len: 0,
        };
        let others = (size_of_val(&*columns) + size_of_val(fringes)) / 4;
        head.len = (others + tables.weights.len() * head.component_words()) as u32;
        let mut add = |words: &[i32]| record.extend(words.iter().copied());
        add(flat(&head));
        columns.iter().for_each(|column| add(flat(column)));
        for own in tables.components() {
            tables.write_component(own, &columns, &mut add).ok_or(Error::Size)?;
        }
        for own in fringes {
            let unit = tables.units.get(usize::from(own.feature())).ok_or(Error::Size)?;
            add(flat(&super::columns::whole_fringe(own, *unit)));
        }
        Ok(())
    }
}
