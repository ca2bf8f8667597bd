//! How an exported header hands over its image, and each kind of observation.

use crate::emission::classifier::{ClassifierView, Int16Full, Output};
use crate::emission::codebook::{CodebookView, Quantised, Quantiser};
use crate::emission::evidence::Emission;
use crate::emission::fixed::mixtures::FixedMixtures;
use crate::emission::fixed::{codebook::FixedCodebook, columns::FixedColumns};
use crate::emission::parts::kind::{Record, Scorer};
use crate::emission::parts::plain::GaussianView;
use crate::emission::parts::product::{Parts, Readings, Scorers, Stored};
use crate::emission::symbols::Symbols;
use crate::emission::tempered::Tempered;
use crate::ffi::{memory::array, status::Refusal, trusted::Trusted};
use crate::image::layout::Section;
use crate::image::read::{Recorded, Sections};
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

    /// # Safety
    /// A pointer is null, or points to a whole observation, which lasts for the call.
    unsafe fn input(&self, argument: Self::Argument) -> Result<Self::Input<'static>, Refusal>;
}

impl<S: Arithmetic> Observed for Symbols<'static, S> {
    type Score = S;
    type Argument = u8;

    #[inline(always)]
    unsafe fn input(&self, symbol: u8) -> Result<u8, Refusal> {
        Ok(symbol)
    }
}

/// # Safety
/// `len` is not 0, and `items` is null or the first of so many.
#[inline(always)]
unsafe fn non_empty<T>(items: *const T, len: usize) -> Result<&'static [T], Refusal> {
    // SAFETY: the caller's promise.
    unsafe {
        core::hint::assert_unchecked(len > 0);
        array(items, len)
    }
}

/// Implements [`Observed`] for an array of some length, which `$wrap` turns into the input.
macro_rules! arrays {
    ($([$($generics:tt)*] $emission:ty: $score:ty, $item:ty, |$this:ident| $len:expr, $wrap:expr;)*) => {$(
        impl<$($generics)*> Observed for $emission {
            type Score = $score;
            type Argument = *const $item;

            #[inline(always)]
            unsafe fn input(&self, items: *const $item) -> Result<<Self as Emission<$score>>::Input<'static>, Refusal> {
                let $this = self;
                // SAFETY: the caller's promise, and no model of a checked image observes nothing.
                unsafe { non_empty(items, $len) }.map($wrap)
            }
        }
    )*};
}
arrays! {
    [] GaussianView<'static>: f32, f32, |this| this.parts().features(), Some;
    [] Readings<Stored<Trusted<'static>, Descriptor>>: f32, f32, |this| this.parts().features(), Some;
    [] Quantised<'static, CodebookView<'static>>: f32, f32, |this| this.codebook().features(), core::convert::identity;
    [] Quantised<'static, FixedCodebook<'static>>: i32, i32, |this| this.codebook().features(), core::convert::identity;
    [] FixedColumns<'static>: i32, i32, |this| this.features(), core::convert::identity;
    [] named::tempered: f32, f32, |this| this.inner().parts().features(), Some;
    [] named::fixed_tempered: i32, i32, |this| this.inner().features(), core::convert::identity;
    [T: Output, S: Arithmetic] ClassifierView<'static, T, S>: S, T, |this| this.outputs(), Some;
}

/// Each kind of observation, by its name in a [`Call`](crate::image::calls::Call).
#[allow(non_camel_case_types)]
pub mod named {
    use super::*;

    pub type gaussians = GaussianView<'static>;
    pub type parts = Readings<Stored<Trusted<'static>, Descriptor>>;
    pub type tempered = Tempered<'static, parts>;
    pub type symbols = Symbols<'static>;
    pub type codebook = Quantised<'static>;
    pub type float = ClassifierView<'static, f32>;
    pub type int8 = ClassifierView<'static, i8>;
    pub type uint8 = ClassifierView<'static, u8>;
    pub type int16 = ClassifierView<'static, i16>;
    pub type int16_full = ClassifierView<'static, Int16Full>;
    pub type fixed_columns = FixedColumns<'static>;
    pub type fixed_tempered = Tempered<'static, FixedMixtures<'static>, i32>;
    pub type fixed_symbols = Symbols<'static, i32>;
    pub type fixed_codebook = Quantised<'static, FixedCodebook<'static>>;
    pub type fixed_int8 = ClassifierView<'static, i8, i32>;
    pub type fixed_uint8 = ClassifierView<'static, u8, i32>;
    pub type fixed_int16 = ClassifierView<'static, i16, i32>;
    pub type fixed_int16_full = ClassifierView<'static, Int16Full, i32>;
}
