//! How each kind of push takes its input, and finds its emission in the tables.

use crate::emission::Emission;
use crate::emission::classifier::{ClassifierView, Output};
use crate::emission::codebook::Quantised;
use crate::emission::gaussian::GaussianView;
use crate::emission::integers::{FixedClassifier, FixedCodebook, FixedColumns, QuantisedOutput};
use crate::emission::parts::Product;
use crate::emission::symbols::Symbols;
use crate::ffi::{
    emission::gaussians, emission::uhmm_codebook, memory::array, parts::uhmm_part, status::Refusal,
    tables::uhmm_tables,
};
use crate::numeric::score::Score;
use core::marker::PhantomData;
use core::slice;

pub trait Kind {
    type Score: Score;
    type Argument: Copy;
    type Emission<const N: usize>: Emission<Self::Score>;
    /// Whether its decoder has a copy of the step to itself. The other kinds share one, at the cost of a call.
    const OWN_STEP: bool = false;

    unsafe fn emission<const N: usize>(tables: &uhmm_tables) -> Self::Emission<N>;
    unsafe fn input<const N: usize>(
        tables: &uhmm_tables,
        _: Self::Argument,
    ) -> Result<Input<Self, N>, Refusal>;
}

pub type Input<K, const N: usize> =
    <<K as Kind>::Emission<N> as Emission<<K as Kind>::Score>>::Input<'static>;

pub struct OfSymbols<S>(PhantomData<S>);
pub struct OfGaussians;
pub struct OfFixedColumns;
pub struct OfFixedCodebook;
pub struct OfFixedClassifier<T, const FACTORS: bool>(PhantomData<T>);
pub struct OfCodebook;
pub struct OfParts;
pub struct OfClassifier<T>(PhantomData<T>);

impl<S: Score> Kind for OfSymbols<S> {
    type Score = S;
    type Argument = u8;
    type Emission<const N: usize> = Symbols<'static, N, S>;

    #[inline(always)]
    unsafe fn emission<const N: usize>(tables: &uhmm_tables) -> Self::Emission<N> {
        tables.symbols()
    }

    #[inline(always)]
    unsafe fn input<const N: usize>(
        _: &uhmm_tables,
        symbol: u8,
    ) -> Result<Input<Self, N>, Refusal> {
        Ok(symbol)
    }
}

impl Kind for OfGaussians {
    type Score = f32;
    type Argument = *const f32;
    type Emission<const N: usize> = GaussianView<'static, N>;
    const OWN_STEP: bool = true;

    #[inline(always)]
    unsafe fn emission<const N: usize>(tables: &uhmm_tables) -> Self::Emission<N> {
        gaussians(tables.states::<N>(), tables.features.into(), tables.emission.cast())
    }

    #[inline(always)]
    unsafe fn input<const N: usize>(
        tables: &uhmm_tables,
        reading: *const f32,
    ) -> Result<Input<Self, N>, Refusal> {
        core::hint::assert_unchecked(tables.features > 0);
        array(reading, tables.features.into()).map(Some)
    }
}

/// Here `tables.symbols` is the number of parts.
impl Kind for OfParts {
    type Score = f32;
    type Argument = *const f32;
    type Emission<const N: usize> = Product<'static, uhmm_part, N>;

    #[inline(always)]
    unsafe fn emission<const N: usize>(tables: &uhmm_tables) -> Self::Emission<N> {
        Product::new(
            tables.states::<N>(),
            slice::from_raw_parts(tables.emission.cast(), tables.symbols.into()),
        )
    }

    #[inline(always)]
    unsafe fn input<const N: usize>(
        tables: &uhmm_tables,
        reading: *const f32,
    ) -> Result<Input<Self, N>, Refusal> {
        array(reading, tables.features.into()).map(Some)
    }
}

impl Kind for OfCodebook {
    type Score = f32;
    type Argument = *const f32;
    type Emission<const N: usize> = Quantised<'static, N>;

    #[inline(always)]
    unsafe fn emission<const N: usize>(tables: &uhmm_tables) -> Self::Emission<N> {
        Quantised((*tables.codebook.cast::<uhmm_codebook>()).view(), tables.symbols())
    }

    #[inline(always)]
    unsafe fn input<const N: usize>(
        tables: &uhmm_tables,
        reading: *const f32,
    ) -> Result<Input<Self, N>, Refusal> {
        array(reading, tables.features.into())
    }
}

impl<T: Output> Kind for OfClassifier<T> {
    type Score = f32;
    type Argument = *const T;
    type Emission<const N: usize> = ClassifierView<'static, N, T>;

    #[inline(always)]
    unsafe fn emission<const N: usize>(tables: &uhmm_tables) -> Self::Emission<N> {
        ClassifierView::trusted(slice::from_raw_parts(
            tables.emission.cast(),
            1 + tables.states::<N>(),
        ))
    }

    #[inline(always)]
    unsafe fn input<const N: usize>(
        tables: &uhmm_tables,
        outputs: *const T,
    ) -> Result<Input<Self, N>, Refusal> {
        outputs_of::<N, T>(tables, outputs)
    }
}

/// Two states may have a single output.
#[inline(always)]
unsafe fn outputs_of<const N: usize, T>(
    tables: &uhmm_tables,
    outputs: *const T,
) -> Result<Option<&'static [T]>, Refusal> {
    array(outputs, if matches!(N, 0 | 2) { tables.features.into() } else { N }).map(Some)
}

impl Kind for OfFixedColumns {
    type Score = i32;
    type Argument = *const i32;
    type Emission<const N: usize> = FixedColumns<'static, N>;
    const OWN_STEP: bool = true;

    #[inline(always)]
    unsafe fn emission<const N: usize>(tables: &uhmm_tables) -> Self::Emission<N> {
        let table = tables.emission.cast::<i32>();
        FixedColumns::from_table(
            tables.states::<N>(),
            tables.features.into(),
            slice::from_raw_parts(table, *table as usize),
        )
    }

    #[inline(always)]
    unsafe fn input<const N: usize>(
        tables: &uhmm_tables,
        reading: *const i32,
    ) -> Result<Input<Self, N>, Refusal> {
        array(reading, tables.features.into())
    }
}

/// Here `tables.codebook` is a table of words.
impl Kind for OfFixedCodebook {
    type Score = i32;
    type Argument = *const i32;
    type Emission<const N: usize> = FixedCodebook<'static, N>;

    #[inline(always)]
    unsafe fn emission<const N: usize>(tables: &uhmm_tables) -> Self::Emission<N> {
        let len = (5 + usize::from(tables.symbols)) * usize::from(tables.features);
        FixedCodebook::from_table(
            slice::from_raw_parts(tables.codebook.cast(), len),
            tables.symbols(),
        )
    }

    #[inline(always)]
    unsafe fn input<const N: usize>(
        tables: &uhmm_tables,
        reading: *const i32,
    ) -> Result<Input<Self, N>, Refusal> {
        array(reading, tables.features.into())
    }
}

impl<T: QuantisedOutput, const FACTORS: bool> Kind for OfFixedClassifier<T, FACTORS> {
    type Score = i32;
    type Argument = *const T;
    type Emission<const N: usize> = FixedClassifier<'static, N, T, FACTORS>;

    #[inline(always)]
    unsafe fn emission<const N: usize>(tables: &uhmm_tables) -> Self::Emission<N> {
        FixedClassifier::from_table(slice::from_raw_parts(
            tables.emission.cast(),
            1 + tables.states::<N>(),
        ))
    }

    #[inline(always)]
    unsafe fn input<const N: usize>(
        tables: &uhmm_tables,
        outputs: *const T,
    ) -> Result<Input<Self, N>, Refusal> {
        outputs_of::<N, T>(tables, outputs)
    }
}
