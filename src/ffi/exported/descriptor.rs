//! How an exported header hands over its image, and each kind of observation.

use crate::emission::classifier::{ClassifierView, Int16Full, Output};
use crate::emission::codebook::Quantised;
use crate::emission::evidence::Emission;
use crate::emission::fixed::mixtures::FixedMixtures;
use crate::emission::fixed::{codebook::FixedCodebook, columns::FixedColumns};
use crate::emission::parts::kind::{Record, Scorer};
use crate::emission::parts::plain::GaussianView;
use crate::emission::parts::product::{Readings, Scorers, Stored};
use crate::emission::symbols::Symbols;
use crate::emission::tempered::Tempered;
use crate::ffi::{memory::array, status::Refusal, trusted::Trusted};
use crate::image::check::{StoredParts, TemperedParts};
use crate::image::layout::Section;
use crate::image::read::{Recorded, Sections};
use crate::image::update::Replaceable;
use crate::inference::sum_product::Arithmetic;

/// An array of pointers: to the scorers of the parts, and then to each [`Section`]. It has those that the call
/// which it is given to [needs](crate::image::layout::Purpose::needs). Only C can make one.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct Descriptor(*const *const u32);

impl Sections<'static> for Descriptor {
    type Source = Trusted<'static>;
    type Scorers = Self;

    #[inline(always)]
    fn source(self, section: Section) -> Self::Source {
        // SAFETY: a job asks only for what it needs, and the exporter printed that from a checked image.
        unsafe { Trusted::new(*self.0.add(1 + section as usize)) }
    }

    #[inline(always)]
    fn scorers(self) -> Self {
        self
    }
}

impl Scorers for Descriptor {
    #[inline(always)]
    fn scorer(self, index: usize, _: &Record) -> Option<Scorer> {
        // SAFETY: the header of an image with parts names a scorer for each.
        Some(unsafe { *(*self.0).cast::<Scorer>().add(index) })
    }
}

/// An emission whose observations C can pass.
pub trait Observed: Recorded<'static, Trusted<'static>, Descriptor, Self::Score> {
    type Score: Arithmetic;
    type Argument: Copy;
    /// The emission that the check of an update reads in its place. Parts are then read with bounds. A classifier's
    /// record is the same for every type of output, so all share the check for `i8`.
    type Checked: Replaceable<'static, Self::Score>;

    /// # Safety
    /// A pointer is null, or points to a whole observation, which lasts for the call.
    unsafe fn input(&self, argument: Self::Argument) -> Result<Self::Input<'static>, Refusal>;
}

impl<S: Arithmetic> Observed for Symbols<'static, S> {
    type Score = S;
    type Argument = u8;
    type Checked = Self;

    #[inline(always)]
    unsafe fn input(&self, symbol: u8) -> Result<u8, Refusal> {
        Ok(symbol)
    }
}

/// One observation of an emission.
///
/// # Safety
/// `items` is null, or the first of a whole observation.
#[inline(always)]
unsafe fn observation<T>(
    emission: &impl Observed,
    items: *const T,
) -> Result<&'static [T], Refusal> {
    let len = emission.width();
    // SAFETY: the caller's promise, and no model of a checked image observes nothing.
    unsafe {
        core::hint::assert_unchecked(len > 0);
        array(items, len)
    }
}

/// Implements [`Observed`] for emissions that observe an array. Each has its score, its item and its `Checked`.
macro_rules! arrays {
    ($([$($generics:tt)*] $emission:ty: $score:ty, $item:ty, $checked:ty;)*) => {$(
        impl<$($generics)*> Observed for $emission {
            type Score = $score;
            type Argument = *const $item;
            type Checked = $checked;

            #[inline(always)]
            unsafe fn input(&self, items: *const $item) -> Result<<Self as Emission<$score>>::Input<'static>, Refusal> {
                // SAFETY: the caller's promise.
                unsafe { observation(self, items) }.map(Into::into)
            }
        }
    )*};
}
arrays! {
    [] named::gaussians: f32, f32, Self;
    [] named::parts: f32, f32, StoredParts<'static>;
    [] named::tempered: f32, f32, TemperedParts<'static>;
    [] named::codebook: f32, f32, Self;
    [] named::fixed_columns: i32, i32, Self;
    [] named::fixed_tempered: i32, i32, Self;
    [] named::fixed_codebook: i32, i32, Self;
    [T: Output, S: Arithmetic] ClassifierView<'static, T, S>: S, T, ClassifierView<'static, i8, S>;
}

/// Calls a macro with each kind of observation: its name in a [`Call`](crate::image::calls::Call), and its emission.
macro_rules! with_observations {
    ($callback:ident) => {
        $callback! {
            gaussians = GaussianView<'static>;
            parts = Readings<Stored<Trusted<'static>, Descriptor>>;
            tempered = Tempered<'static, parts>;
            symbols = Symbols<'static>;
            codebook = Quantised<'static>;
            float = ClassifierView<'static, f32>;
            int8 = ClassifierView<'static, i8>;
            uint8 = ClassifierView<'static, u8>;
            int16 = ClassifierView<'static, i16>;
            int16_full = ClassifierView<'static, Int16Full>;
            fixed_columns = FixedColumns<'static>;
            fixed_tempered = Tempered<'static, FixedMixtures<'static>, i32>;
            fixed_symbols = Symbols<'static, i32>;
            fixed_codebook = Quantised<'static, FixedCodebook<'static>>;
            fixed_int8 = ClassifierView<'static, i8, i32>;
            fixed_uint8 = ClassifierView<'static, u8, i32>;
            fixed_int16 = ClassifierView<'static, i16, i32>;
            fixed_int16_full = ClassifierView<'static, Int16Full, i32>;
        }
    };
}
pub(super) use with_observations;

/// Each kind of observation, by its name.
#[allow(non_camel_case_types)]
pub mod named {
    use super::*;

    macro_rules! aliases {
        ($($name:ident = $emission:ty;)*) => { $(pub type $name = $emission;)* };
    }
    with_observations!(aliases);
}
