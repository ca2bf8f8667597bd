//! What C's structs have in common: a tag that shows that they are ready.

use super::memory::object;
use super::status::{Refusal, UHMM_ERROR_UNINITIALIZED};
use super::tables::uhmm_tables;
use crate::inference::sum_product::Form;
use crate::model::chain::Domain;
use crate::numeric::score::Score;

/// A struct that an init function, or exported source, has filled in.
pub trait Tagged: Sized {
    /// Whether its tag, and any sizes that unsafe code relies on, are right.
    fn is_ready(&self) -> bool;

    #[inline(always)]
    unsafe fn checked<'a>(pointer: *const Self) -> Result<&'a Self, Refusal> {
        let this = object(pointer)?;
        if this.is_ready() { Ok(this) } else { Err(Refusal(UHMM_ERROR_UNINITIALIZED)) }
    }

    #[inline(always)]
    unsafe fn checked_mut<'a>(pointer: *mut Self) -> Result<&'a mut Self, Refusal> {
        Self::checked(pointer).map(|_| &mut *pointer)
    }
}

/// A model in floating or in fixed point.
pub trait AnyModel: Tagged {
    type Score: Score;
    /// The form of its filter.
    type Form: Form<Domain: Domain<Entry = Self::Score>>;
    /// The tags of a filter and of a decoder for this kind of model.
    const STREAM_TAGS: [u16; 2];

    /// What the max-plus step reads.
    fn logs(&self) -> &uhmm_tables;

    /// What the sum-product step reads.
    fn sums(&self) -> &uhmm_tables;

    #[inline(always)]
    unsafe fn states(&self) -> usize {
        self.logs().states::<0>()
    }
}
