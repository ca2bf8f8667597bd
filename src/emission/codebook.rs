//! Vector quantisation: a reading becomes the symbol of the nearest centre.

use super::evidence::{Emission, Evidence, Missing};
use super::ranges::{self, Range, UNBOUNDED, is_within};
use super::symbols::{MISSING, Symbol, Symbols};
use crate::error::Error;
use crate::model::check::{MAX_FEATURES, MAX_SYMBOLS, check_range};
use crate::model::settings::POSITIVE;
use crate::model::source::Source;
use crate::numeric::rows::rows;
use crate::numeric::score::Score;

/// A reading's symbol, by the features that are in range. With none it is a gap.
#[derive(Clone, Copy, Debug)]
#[allow(missing_docs)]
pub struct Nearest {
    pub symbol: u8,
    pub missing: Missing,
}

/// A codebook, in floating or in fixed point.
pub trait Quantiser<'a>: Copy {
    /// The type of a feature.
    type Score: Score;

    /// Takes its record.
    fn read(source: &mut impl Source<'a>) -> Option<Self>;
    /// Whether its record is one that could have been written.
    fn is_sound(&self) -> bool;
    /// The number of centres.
    fn symbols(&self) -> usize;
    /// The numbers in a reading.
    fn features(&self) -> usize;
    /// The nearest centre, which in a tie is the lowest.
    fn nearest(&self, reading: &[Self::Score]) -> Result<Nearest, Error>;
}

/// A borrowed [`Codebook`](crate::Codebook).
///
/// Its record has the numbers of symbols and of features, the ranges, the weights and the centres.
#[derive(Clone, Copy, Debug)]
pub struct CodebookView<'a> {
    /// A row for each symbol.
    pub(crate) centres: &'a [f32],
    pub(crate) weights: &'a [f32],
    /// One a feature, or none at all.
    pub(crate) ranges: &'a [Range],
}

impl<'a> CodebookView<'a> {
    /// See [`Codebook::with_weights`](crate::Codebook::with_weights).
    pub const fn new(
        symbols: usize,
        centres: &'a [f32],
        weights: &'a [f32],
    ) -> Result<Self, Error> {
        let features = weights.len();
        if !matches!((symbols, features), (1..=MAX_SYMBOLS, 1..=MAX_FEATURES))
            || centres.len() != symbols * features
        {
            return Err(Error::Size);
        } else if check_range(weights, features, POSITIVE).is_err() {
            return Err(Error::Setting);
        }
        match check_range(centres, features, UNBOUNDED) {
            Ok(()) => Ok(Self { centres, weights, ranges: &[] }),
            Err(error) => Err(error),
        }
    }

    /// See [`Codebook::with_ranges`](crate::Codebook::with_ranges).
    pub const fn with_ranges(self, ranges: &'a [Range]) -> Result<Self, Error> {
        match ranges::check(self.weights.len(), ranges) {
            Ok(()) => Ok(Self { ranges, ..self }),
            Err(error) => Err(error),
        }
    }

    /// Writes its record.
    pub fn write(&self, record: &mut impl Extend<u32>) {
        let ranges = (0..self.features()).flat_map(|feature| self.range(feature));
        record.extend([self.symbols() as u32, self.features() as u32]);
        record.extend(ranges.chain(self.weights).chain(self.centres).map(|entry| entry.to_bits()));
    }

    /// See [`Codebook::symbol`](crate::Codebook::symbol).
    pub fn symbol(&self, reading: &[f32]) -> Result<u8, Error> {
        let Nearest { symbol, missing } = self.nearest(reading)?;
        let is_finite = missing == Missing::NONE || reading.iter().all(|value| value.is_finite());
        if is_finite { Ok(symbol) } else { Err(Error::Reading) }
    }

    #[inline(always)]
    fn range(&self, feature: usize) -> &'a Range {
        self.ranges.get(feature).unwrap_or(&UNBOUNDED)
    }

    /// The features of a reading that count as missing.
    #[inline(always)]
    pub fn missing(&self, reading: &[f32]) -> Missing {
        let each = reading.iter().enumerate();
        let outside = each.filter(|&(feature, &value)| !is_within(value, self.range(feature)));
        outside.fold(Missing::NONE, |all, (_, value)| all.and(Missing::of(*value)))
    }
}

impl<'a> Quantiser<'a> for CodebookView<'a> {
    type Score = f32;

    #[inline(always)]
    fn read(source: &mut impl Source<'a>) -> Option<Self> {
        let symbols = usize::from(source.word()? as u8);
        let features = usize::from(source.word()? as u16);
        let (ranges, weights) = (source.take(2 * features)?, source.take(features)?);
        Some(Self { centres: source.take(symbols * features)?, weights, ranges })
    }

    fn is_sound(&self) -> bool {
        Self::new(self.symbols(), self.centres, self.weights)
            .and_then(|own| own.with_ranges(self.ranges))
            .is_ok()
    }

    fn symbols(&self) -> usize {
        self.centres.len().checked_div(self.weights.len()).unwrap_or(0)
    }

    fn features(&self) -> usize {
        self.weights.len()
    }

    #[inline(never)]
    fn nearest(&self, reading: &[f32]) -> Result<Nearest, Error> {
        let missing = self.missing(reading);
        if reading.len() != self.weights.len() {
            return Err(Error::Size);
        } else if missing.count() == reading.len() {
            return Ok(Nearest { symbol: MISSING, missing });
        }
        // A distance may overflow, but with positive weights is never NaN.
        let (mut symbol, mut least) = (None, f32::INFINITY);
        for (index, centre) in (0..MISSING).zip(rows(self.centres, reading.len())) {
            let terms = reading.iter().zip(centre).zip(self.weights).enumerate();
            let distance = terms.fold(0.0, |sum, (feature, ((&x, centre), weight))| {
                let counts = missing == Missing::NONE || is_within(x, self.range(feature));
                if counts { sum + (x - centre) * weight * (x - centre) } else { sum }
            });
            if distance < least {
                (symbol, least) = (Some(index), distance);
            }
        }
        symbol.map(|symbol| Nearest { symbol, missing }).ok_or(Error::Reading)
    }
}

/// Readings, by way of a codebook's symbols.
#[derive(Clone, Copy, Debug)]
pub struct Quantised<'a, C: Quantiser<'a> = CodebookView<'a>> {
    pub(crate) codebook: C,
    pub(crate) symbols: Symbols<'a, C::Score>,
}

impl<'a, C: Quantiser<'a>> Quantised<'a, C> {
    /// Joins a codebook to a model's symbols.
    ///
    /// # Errors
    /// [`Error::Size`] unless it has a centre for each.
    #[inline(always)]
    pub fn new(codebook: C, symbols: Symbols<'a, C::Score>) -> Result<Self, Error> {
        if codebook.symbols() == symbols.symbols() {
            Ok(Self { codebook, symbols })
        } else {
            Err(Error::Size)
        }
    }

    /// The codebook that turns readings into symbols.
    pub fn codebook(&self) -> C {
        self.codebook
    }

    /// The model's symbols.
    pub fn symbols(&self) -> Symbols<'a, C::Score> {
        self.symbols
    }
}

impl<'c, C: Quantiser<'c>> Emission<C::Score> for Quantised<'c, C> {
    type Input<'x> = &'x [C::Score];
    type Admitted<'x> = Symbol;
    const HAS_FACTORS: bool = <C::Score as Score>::FLOATS;

    #[inline(always)]
    fn states(&self) -> usize {
        self.symbols.states()
    }

    #[inline(always)]
    fn admit<'x>(&self, reading: Self::Input<'x>) -> Result<Self::Admitted<'x>, Error> {
        // A copy, so that the call does not keep the whole model in memory.
        let Nearest { symbol, missing } = { self.codebook }.nearest(reading)?;
        Ok(Symbol { missing, ..self.symbols.admit(symbol)? })
    }

    #[inline(always)]
    fn scores<'a, 'x: 'a, const N: usize>(
        &'a self,
        symbol: Self::Admitted<'x>,
        row: &'a mut [C::Score],
    ) -> Option<Evidence<'a, C::Score>> {
        self.symbols.scores::<N>(symbol, row)
    }

    #[inline(always)]
    fn evidence<'a, 'x: 'a, const N: usize>(
        &'a self,
        symbol: Self::Admitted<'x>,
        row: &'a mut [C::Score],
    ) -> Option<Evidence<'a, C::Score>> {
        self.symbols.evidence::<N>(symbol, row)
    }

    #[inline(always)]
    fn is_moderate(&self) -> bool {
        self.symbols.is_moderate()
    }

    #[inline(always)]
    fn assume_moderate(self) -> Self {
        Self { symbols: self.symbols.assume_moderate(), ..self }
    }
}
