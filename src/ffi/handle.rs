//! What C's structs have in common: a tag that shows that they are ready, and for a model its records.

use super::memory::object;
use super::status::{Refusal, ready};
use super::trusted::Trusted;
use crate::Error;
use crate::api::model::ModelView;
use crate::emission::model::Model;
use crate::emission::symbols::Symbols;
use crate::inference::sum_product::Arithmetic;
use crate::model::chain::{Chain, ChainSources};
use crate::model::shape::{Family, Shape};
use crate::model::source::Source;
use crate::numeric::score::Score;
use core::ffi::c_void;

/// The version of the layout of the structs in this header.
pub const UHMM_LAYOUT: u16 = 3;

const _: () = assert!(UHMM_LAYOUT == crate::LAYOUT);

/// A struct that an init function, or exported source, has filled in. Only [`checked`](Self::checked)
/// lends one, so its methods can trust its pointers.
pub(super) trait Tagged: Sized {
    /// Whether its tag, and any sizes that unsafe code relies on, are right.
    fn is_ready(&self) -> bool;

    #[inline(always)]
    unsafe fn checked<'a>(pointer: *const Self) -> Result<&'a Self, Refusal> {
        // SAFETY: the header's contract.
        let this = unsafe { object(pointer) }?;
        ready(this.is_ready()).map(|()| this)
    }

    unsafe fn checked_mut<'a>(pointer: *mut Self) -> Result<&'a mut Self, Refusal> {
        // SAFETY: the header's contract, and the check refuses null.
        unsafe { Self::checked(pointer).map(|_| &mut *pointer) }
    }
}

/// Where each of a model's records lies: in its storage, or in an exported image. Its members belong
/// to the library.
#[repr(C)]
pub struct uhmm_records_ {
    shape: *const c_void,
    probabilities: *const c_void,
    transposed: *const c_void,
    end: *const c_void,
    logs: *const c_void,
    thresholds: *const c_void,
    costs: *const c_void,
    symbols: *const c_void,
    symbol_logs: *const c_void,
}

impl uhmm_records_ {
    /// The records of a model that was built in `storage`. Training moves none of them.
    pub(super) fn new<S: Score>(
        Model { chain, emission }: ModelView<S>,
        storage: *mut c_void,
    ) -> Self {
        // The borrow of the tables ends with this call, so each pointer derives from the storage's.
        let at = |address: usize| storage.with_addr(address).cast_const();
        let header_before = |address: usize| at(address - size_of::<u32>());
        Self {
            shape: header_before(chain.offsets.as_ptr().addr()),
            probabilities: at(chain.probabilities.as_ptr().addr()),
            transposed: at(chain.transposed.as_ptr().addr()),
            end: at(chain.end.as_ptr().addr()),
            logs: at(chain.logs.as_ptr().addr()),
            thresholds: at(chain.thresholds.as_ptr().addr()),
            costs: at(chain.costs.as_ptr().addr()),
            symbols: if S::FLOATS {
                header_before(emission.probabilities.as_ptr().addr())
            } else {
                storage
            },
            symbol_logs: header_before(emission.logs.as_ptr().addr()),
        }
    }
}

/// A model in floating or in fixed point.
pub(super) trait AnyModel: Tagged {
    type Score: Arithmetic;
    /// The tag of a filter for this kind of model.
    const FILTER_TAG: u16;
    /// The tag of a decoder for this kind of model.
    const DECODER_TAG: u16;

    fn states(&self) -> usize;

    fn records(&self) -> &uhmm_records_;

    /// The model, which has `N` states unless that is 0.
    #[inline(always)]
    fn view<const N: usize>(&self) -> Result<ModelView<'_, Self::Score>, Error> {
        self.view_in::<N>(Family::Any).ok_or(Error::Size)
    }

    /// The model, if its chain is in a family, for code that assumes so.
    #[inline(always)]
    fn view_in<const N: usize>(&self, family: Family) -> Option<ModelView<'_, Self::Score>> {
        // SAFETY: the records of a checked model are sound and not null, and no call both reads and
        // trains it.
        let source = |record: *const c_void| unsafe { Trusted::new(record.cast()) };
        let records = self.records();
        if !Shape::of_word(source(records.shape).word()?).is_in(family) {
            return None;
        }
        let mut tables = ChainSources {
            shapes: source(records.shape),
            probabilities: source(records.probabilities),
            transposed: source(records.transposed),
            end: source(records.end),
            logs: source(records.logs),
            thresholds: source(records.thresholds),
            costs: source(records.costs),
        };
        let mut symbols =
            if Self::Score::FLOATS { source(records.symbols) } else { Trusted::ABSENT };
        let chain = Chain::read::<N>(&mut tables, family)?;
        let emission =
            Symbols::read(&mut symbols, &mut source(records.symbol_logs), chain.states())?;
        Some(Model { chain, emission })
    }
}

/// The log-probability of a sequence under a kind of model.
pub(super) type LogProb<M> = <<M as AnyModel>::Score as Score>::LogProb;
