//! An image's models as they take a log's rows. Only this file tells the kinds of emission apart at run time.

use super::Number;
use bumpalo::Bump;
use uhmm::fixed::MAX_FIXED_FEATURES;
use uhmm::raw::{
    ClassifierView, CodebookView, Emission, Evidence, FixedCodebook, FixedColumns, GaussianView,
    Image, Input, Model, Quantised, Quantiser, StoredParts, Symbols,
};
use uhmm::{Error, MISSING};

/// A row of a log, or `None` for a gap. A symbol comes as its number.
pub type Row<'r> = Option<&'r [f32]>;

/// An emission that takes rows.
pub trait OfRows<S: Number>: for<'x> Emission<S, Input<'x> = Row<'x>> {}
impl<S: Number, E: for<'x> Emission<S, Input<'x> = Row<'x>>> OfRows<S> for E {}

/// Models of one image. There is at least one.
#[derive(Clone, Copy)]
pub enum Models<'a> {
    Symbols(&'a [Model<'a, SymbolRows<'a, CodebookView<'a>, f32>>]),
    Gaussians(&'a [Model<'a, GaussianView<'a>>]),
    Parts(&'a [Model<'a, StoredParts<'a>>]),
    Classifier(&'a [Model<'a, ClassifierView<'a>>]),
    FixedSymbols(&'a [Model<'a, SymbolRows<'a, FixedCodebook<'a>, i32>, i32>]),
    FixedColumns(&'a [Model<'a, ColumnRows<'a>, i32>]),
    FixedClassifier(&'a [Model<'a, ClassifierView<'a, f32, i32>, i32>]),
}

/// Evaluates `$body` with the slice in some [`Models`], whatever its type is. In fixed point it is `$fixed`,
/// if that is given.
macro_rules! with_models {
    ($all:expr, |$models:ident| $body:expr) => {
        with_models!($all, |$models| $body, fixed: |$models| $body)
    };
    ($all:expr, |$models:ident| $body:expr, fixed: |$others:pat_param| $fixed:expr) => {
        match $all {
            Models::Symbols($models) => $body,
            Models::Gaussians($models) => $body,
            Models::Parts($models) => $body,
            Models::Classifier($models) => $body,
            Models::FixedSymbols($others) => $fixed,
            Models::FixedColumns($others) => $fixed,
            Models::FixedClassifier($others) => $fixed,
        }
    };
}
pub(super) use with_models;

/// Keeps models, each with its emission made one that takes rows.
fn keep<'a, S: Number, E: Emission<S>, F: OfRows<S>>(
    models: impl Iterator<Item = Model<'a, E, S>>,
    of_rows: impl Fn(E) -> F,
    arena: &'a Bump,
) -> Result<&'a [Model<'a, F, S>], Error> {
    let models = models.map(|model| model.with(of_rows(model.emission())));
    Ok(arena.alloc_slice_copy(&models.collect::<Result<Vec<_>, _>>()?))
}

impl<'a> Models<'a> {
    pub fn floats(image: &Image<'a>, arena: &'a Bump) -> Result<Self, Error> {
        Ok(match image.input() {
            Input::Symbols => Self::Symbols(keep(image.models()?, SymbolRows::plain, arena)?),
            Input::Codebook => {
                let of_rows = |own| SymbolRows::quantised(own, &[]);
                Self::Symbols(keep(image.models()?, of_rows, arena)?)
            }
            Input::Classifier => Self::Classifier(keep(image.models()?, |own| own, arena)?),
            Input::Readings if image.has_plain_gaussians() => {
                Self::Gaussians(keep(image.models()?, |own| own, arena)?)
            }
            Input::Readings => Self::Parts(keep(image.models()?, |own| own, arena)?),
        })
    }

    /// `units` has what 1 stands for in each column.
    pub fn fixed(image: &Image<'a, i32>, units: &'a [f64], arena: &'a Bump) -> Result<Self, Error> {
        Ok(match image.input() {
            Input::Symbols => Self::FixedSymbols(keep(image.models()?, SymbolRows::plain, arena)?),
            Input::Codebook => {
                let of_rows = |own| SymbolRows::quantised(own, units);
                Self::FixedSymbols(keep(image.models()?, of_rows, arena)?)
            }
            Input::Classifier => Self::FixedClassifier(keep(image.models()?, |own| own, arena)?),
            Input::Readings => {
                let of_rows = |columns| ColumnRows { columns, units };
                Self::FixedColumns(keep(image.models()?, of_rows, arena)?)
            }
        })
    }

    /// One of them alone.
    pub fn only(self, index: usize) -> Self {
        let own = index..index + 1;
        match self {
            Self::Symbols(all) => Self::Symbols(&all[own]),
            Self::Gaussians(all) => Self::Gaussians(&all[own]),
            Self::Parts(all) => Self::Parts(&all[own]),
            Self::Classifier(all) => Self::Classifier(&all[own]),
            Self::FixedSymbols(all) => Self::FixedSymbols(&all[own]),
            Self::FixedColumns(all) => Self::FixedColumns(&all[own]),
            Self::FixedClassifier(all) => Self::FixedClassifier(&all[own]),
        }
    }
}

/// Symbols, which a row has as their numbers, or which a codebook finds for it.
#[derive(Clone, Copy)]
pub struct SymbolRows<'a, C, S> {
    pub symbols: Symbols<'a, S>,
    codebook: Option<C>,
    units: &'a [f64],
}

impl<'a, C: Quantiser<'a, Score = S>, S: Number> SymbolRows<'a, C, S> {
    fn plain(symbols: Symbols<'a, S>) -> Self {
        Self { symbols, codebook: None, units: &[] }
    }

    fn quantised(quantised: Quantised<'a, C>, units: &'a [f64]) -> Self {
        Self { symbols: quantised.symbols(), codebook: Some(quantised.codebook()), units }
    }

    pub fn symbol(&self, row: Row) -> Result<u8, Error> {
        match (row, self.codebook) {
            (None, _) => Ok(MISSING),
            (Some(values), None) => Ok(values[0] as u8),
            (Some(values), Some(codebook)) => {
                Ok(S::with_reading(values, self.units, |reading| codebook.nearest(reading))?.symbol)
            }
        }
    }
}

impl<'c, C: Quantiser<'c, Score = S>, S: Number> Emission<S> for SymbolRows<'c, C, S> {
    type Input<'x> = Row<'x>;
    type Admitted<'x> = <Symbols<'c, S> as Emission<S>>::Admitted<'x>;
    const HAS_FACTORS: bool = Symbols::<S>::HAS_FACTORS;

    fn states(&self) -> usize {
        self.symbols.states()
    }

    fn admit<'x>(&self, row: Self::Input<'x>) -> Result<Self::Admitted<'x>, Error> {
        let Some((values, codebook)) = row.zip(self.codebook) else {
            return self.symbols.admit(self.symbol(row)?);
        };
        // This counts the features that are missing or wild, which a symbol alone does not show.
        let quantised = Quantised::new(codebook, self.symbols)?;
        S::with_reading(values, self.units, |reading| quantised.admit(reading))
    }

    fn scores<'a, 'x: 'a, const N: usize>(
        &'a self,
        symbol: Self::Admitted<'x>,
        row: &'a mut [S],
    ) -> Option<Evidence<'a, S>> {
        self.symbols.scores::<N>(symbol, row)
    }

    fn evidence<'a, 'x: 'a, const N: usize>(
        &'a self,
        symbol: Self::Admitted<'x>,
        row: &'a mut [S],
    ) -> Option<Evidence<'a, S>> {
        self.symbols.evidence::<N>(symbol, row)
    }

    fn is_moderate(&self) -> bool {
        self.symbols.is_moderate()
    }
}

/// Columns in fixed point, with what 1 stands for in each.
#[derive(Clone, Copy)]
pub struct ColumnRows<'a> {
    columns: FixedColumns<'a>,
    units: &'a [f64],
}

impl Emission<i32> for ColumnRows<'_> {
    type Input<'x> = Row<'x>;
    type Admitted<'x> = &'x [f32];

    fn states(&self) -> usize {
        self.columns.states()
    }

    fn admit<'x>(&self, row: Self::Input<'x>) -> Result<Self::Admitted<'x>, Error> {
        Ok(row.unwrap_or(&[f32::NAN; MAX_FIXED_FEATURES]))
    }

    fn scores<'a, 'x: 'a, const N: usize>(
        &'a self,
        values: Self::Admitted<'x>,
        row: &'a mut [i32],
    ) -> Option<Evidence<'a, i32>> {
        let missing = i32::with_reading(values, self.units, |reading| {
            Some(self.columns.scores::<N>(reading, row)?.missing)
        })?;
        Some(Evidence::scores(row, missing))
    }
}
