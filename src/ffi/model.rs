//! Building and checking a model.

use super::handle::{AnyModel, Tagged, UHMM_LAYOUT, uhmm_records_};
use super::memory::{Buffer, array, array_mut, object_mut, stored};
use super::status::{Refusal, UHMM_ERROR_READ_ONLY, locate, status, uhmm_status};
use crate::api::model::{ModelMut, TablesMut};
use crate::model::check::{Probabilities, valid_sizes};
use crate::model::sizes::model_words;
use crate::{Error, Table};
use core::ffi::c_void;

/// The symbol for a gap. The chain advances, and no state gains on another.
pub const UHMM_MISSING: u8 = 255;
/// The most states that a model can have.
#[cfg(not(target_pointer_width = "16"))]
pub const UHMM_MAX_STATES: usize = 256;
/// The most states that a model can have, where `size_t` has 16 bits.
#[cfg(target_pointer_width = "16")]
pub const UHMM_MAX_STATES: usize = 32;
/// The most symbols that a model can have.
pub const UHMM_MAX_SYMBOLS: usize = 255;
/// The `tag` of a model that is ready for use.
pub const UHMM_MODEL_TAG: u16 = 0x4D00 + UHMM_LAYOUT;

const _: () = assert!(
    UHMM_MISSING == crate::MISSING
        && UHMM_MAX_STATES == crate::MAX_STATES
        && UHMM_MAX_SYMBOLS == crate::MAX_SYMBOLS
);

/// A model. Only training changes it, so any number of callers can share it.
///
/// `states` and `symbols` may be read. The other members belong to the library.
#[repr(C)]
#[allow(missing_docs)]
pub struct uhmm_model {
    pub tag: u16,
    pub states: u16,
    pub symbols: u8,
    records: uhmm_records_,
    storage: *mut c_void,
}

impl Tagged for uhmm_model {
    fn is_ready(&self) -> bool {
        self.tag == UHMM_MODEL_TAG && valid_sizes(self.states.into(), 0)
    }
}

impl AnyModel for uhmm_model {
    type Score = f32;
    const FILTER_TAG: u16 = 0xF117;
    const DECODER_TAG: u16 = 0xDEC0;

    fn states(&self) -> usize {
        self.states.into()
    }

    fn records(&self) -> &uhmm_records_ {
        &self.records
    }
}

impl uhmm_model {
    /// The model in its own storage, for training to change.
    pub(super) unsafe fn trainable<'a>(model: *mut Self) -> Result<ModelMut<'a>, Refusal> {
        // SAFETY: the header's contract.
        let &Self { states, symbols, storage, .. } = unsafe { Self::checked(model) }?;
        if storage.is_null() {
            return Err(Refusal(UHMM_ERROR_READ_ONLY));
        }
        let (states, symbols) = (states.into(), symbols.into());
        // SAFETY: the init function cut so many words, and nothing else uses a model while it is
        // trained.
        Ok(ModelMut::over(states, symbols, unsafe {
            stored(storage, model_words(states, symbols))
        }))
    }
}

unsafe fn probabilities<'a>(
    states: usize,
    symbols: usize,
    start: *const f32,
    transition: *const f32,
    emission: *const f32,
) -> Result<Probabilities<'a>, Refusal> {
    if !valid_sizes(states, symbols) {
        return Err(Error::Size.into());
    }
    // SAFETY: the header's contract.
    let table = |pointer, width| unsafe { array(pointer, states * width) };
    Ok(Probabilities {
        symbols,
        start: table(start, 1)?,
        transition: table(transition, states)?,
        emission: table(emission, symbols)?,
    })
}

/// The caller's arrays for π, a and b, to write to. The sizes are valid.
pub(super) unsafe fn tables_mut<'a>(
    states: usize,
    symbols: usize,
    start: *mut f32,
    transition: *mut f32,
    emission: *mut f32,
) -> Result<TablesMut<'a>, Refusal> {
    // SAFETY: the header's contract.
    let table = |pointer, width| unsafe { array_mut(pointer, states * width) };
    Ok(TablesMut {
        start: table(start, 1)?,
        transition: table(transition, states)?,
        emission: table(emission, symbols)?,
    })
}

/// Builds a model from probabilities, which it copies.
///
/// `start` has `states` entries, `transition` has `states` rows of `states`, and `emission` has
/// `states` rows of `symbols`. A row that sums to within 0.01 of 1 is rescaled. With 0 symbols,
/// `emission` is null and the model takes only scores and gaps.
///
/// `storage` has UHMM_MODEL_BYTES(states, symbols), and must last as long as the model.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn uhmm_model_init(
    model: *mut uhmm_model,
    states: usize,
    symbols: usize,
    start: *const f32,
    transition: *const f32,
    emission: *const f32,
    storage: *mut c_void,
    storage_bytes: usize,
) -> uhmm_status {
    status(|| {
        // SAFETY: the header's contract.
        let (model, given, buffer) = unsafe {
            (
                object_mut(model)?,
                probabilities(states, symbols, start, transition, emission)?,
                Buffer::new(storage, storage_bytes),
            )
        };
        let storage = buffer.aligned();
        let built = ModelMut::build(&given, buffer.words(model_words(states, symbols))?)?;
        let states = states as u16;
        let symbols = symbols as u8;
        let records = uhmm_records_::new(built.view(), storage);
        *model = uhmm_model { tag: UHMM_MODEL_TAG, states, symbols, records, storage };
        Ok(())
    })
}

/// Reads a model's probabilities out, in the three arrays that uhmm_model_init takes.
///
/// It builds the same model from them, to the bit.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn uhmm_model_probabilities(
    model: *const uhmm_model,
    start: *mut f32,
    transition: *mut f32,
    emission: *mut f32,
) -> uhmm_status {
    // SAFETY: the header's contract.
    status(|| unsafe {
        let model = uhmm_model::checked(model)?;
        let tables = tables_mut(model.states(), model.symbols.into(), start, transition, emission)?;
        Ok(model.view::<0>()?.probabilities(tables)?)
    })
}

/// Gives a model `states` end probabilities: that the last observation comes from each state.
///
/// Each path's probability is multiplied by that of its last state, so a sequence that stops half
/// way through a gesture no longer passes for it. Training learns them as it does the start, and a
/// 0 stays 0. A filter and a decoder never end, so they take no notice.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn uhmm_model_set_end(
    model: *mut uhmm_model,
    end: *const f32,
) -> uhmm_status {
    // SAFETY: the header's contract.
    status(|| unsafe {
        let end = array(end, uhmm_model::checked(model)?.states())?;
        Ok(uhmm_model::trainable(model)?.chain.set_end(end)?)
    })
}

/// A model's end probabilities, which lie in its storage. It is null if there are none.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn uhmm_model_end(model: *const uhmm_model) -> *const f32 {
    // SAFETY: the header's contract.
    let model = unsafe { uhmm_model::checked(model) }.ok();
    let end = model.and_then(|model| model.view::<0>().ok()).map(|model| model.chain.end());
    end.filter(|end| !end.is_empty()).map_or(core::ptr::null(), <[f32]>::as_ptr)
}

/// The start probabilities, as a table number. They are one row.
pub const UHMM_TABLE_START: u32 = 1;
/// The transition probabilities, as a table number.
pub const UHMM_TABLE_TRANSITION: u32 = 2;
/// The emission parameters, as a table number.
pub const UHMM_TABLE_EMISSION: u32 = 4;

/// Repeats the checks of uhmm_model_init, to find a fault.
///
/// With UHMM_ERROR_PROBABILITY or UHMM_ERROR_ROW_SUM, it stores a UHMM_TABLE_ number in `table` and
/// the row in `row`. Either may be null.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn uhmm_check_model(
    states: usize,
    symbols: usize,
    start: *const f32,
    transition: *const f32,
    emission: *const f32,
    table: *mut u32,
    row: *mut usize,
) -> uhmm_status {
    status(|| {
        // SAFETY: the header's contract.
        let (given, table, row) = unsafe {
            (
                probabilities(states, symbols, start, transition, emission)?,
                table.as_mut(),
                row.as_mut(),
            )
        };
        let result = given.check();
        if let Err(Error::Probability { table: faulty, .. } | Error::RowSum { table: faulty, .. }) =
            result
            && let Some(table) = table
        {
            *table = match faulty {
                Table::Start | Table::End => UHMM_TABLE_START,
                Table::Transition => UHMM_TABLE_TRANSITION,
                Table::Emission => UHMM_TABLE_EMISSION,
            };
        }
        locate(result, row)
    })
}

/// Finds the first of `len` states that the model does not have.
///
/// With UHMM_ERROR_STATE, it stores the state's place in `position`, which may be null.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn uhmm_check_path(
    model: *const uhmm_model,
    path: *const u8,
    len: usize,
    position: *mut usize,
) -> uhmm_status {
    // SAFETY: the header's contract.
    status(|| unsafe {
        let chain = uhmm_model::checked(model)?.view::<0>()?.chain;
        locate(chain.check_path(array(path, len)?), position.as_mut())
    })
}
