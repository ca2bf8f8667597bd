//! Building and checking a model.

use super::handle::{AnyModel, Tagged};
use super::memory::{array, array_mut, carve, object_mut};
use super::status::{Refusal, UHMM_ERROR_READ_ONLY, locate, status, uhmm_status};
use super::tables::{UHMM_LAYOUT, uhmm_tables};
use crate::api::model::{Header, Model, ModelMut};
use crate::emission::symbols::Symbols;
use crate::inference::sum_product::Either;
use crate::model::chain::Logs;
use crate::model::check::{Probabilities, valid_sizes};
use crate::model::sizes::model_words;
use crate::{Error, Table};
use core::ffi::c_void;
use core::slice;

/// The symbol for a gap. The chain advances, and no state gains on another.
pub const UHMM_MISSING: u8 = 255;
/// The most states that a model can have.
#[cfg(not(target_pointer_width = "16"))]
pub const UHMM_MAX_STATES: usize = 256;
/// The same where `size_t` has 16 bits.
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
    pub products: uhmm_tables,
    pub logs: uhmm_tables,
    pub storage: *mut c_void,
}

impl Tagged for uhmm_model {
    #[inline(always)]
    fn is_ready(&self) -> bool {
        self.tag == UHMM_MODEL_TAG && valid_sizes(self.states.into(), 0)
    }
}

impl AnyModel for uhmm_model {
    type Score = f32;
    type Form = Either;
    const STREAM_TAGS: [u16; 2] = [0xF117, 0xDEC0];

    #[inline(always)]
    fn logs(&self) -> &uhmm_tables {
        &self.logs
    }

    #[inline(always)]
    fn sums(&self) -> &uhmm_tables {
        &self.products
    }
}

impl uhmm_model {
    /// The view of a checked model.
    pub(super) unsafe fn view<'a>(&self) -> Model<'a> {
        let (decay, probabilities, _) = self.products.symbols::<0, f32>().parts();
        let tables = (decay, probabilities, self.logs.symbols::<0, f32>().parts().2);
        let symbols = Symbols::from_parts((self.states.into(), self.symbols), tables);
        Model { chain: self.products.chain(), logs: self.logs.chain(), symbols }
    }

    /// Lets `train` change a checked model in its own storage.
    pub(super) unsafe fn train<R>(
        &mut self,
        train: impl FnOnce(&mut ModelMut) -> Result<R, Refusal>,
    ) -> Result<R, Refusal> {
        if self.storage.is_null() {
            return Err(Refusal(UHMM_ERROR_READ_ONLY));
        }
        let sizes = (self.states.into(), self.symbols.into());
        let (floats, offsets) =
            storage(sizes.0, model_words(sizes.0, sizes.1), self.storage, usize::MAX)?;
        let mut header = self.view().header();
        let mut model = ModelMut::over(sizes, &mut header, offsets, floats);
        let result = train(&mut model);
        *self = Self::new(model.view(), self.storage);
        result
    }

    fn new(Model { chain, logs, symbols }: Model, storage: *mut c_void) -> Self {
        let (products, logs) = (uhmm_tables::new(chain, symbols), uhmm_tables::new(logs, symbols));
        Self {
            tag: UHMM_MODEL_TAG,
            states: logs.states,
            symbols: logs.symbols,
            products,
            logs,
            storage,
        }
    }
}

/// Cuts a model's storage of `words` into its tables, and a word a state for its offsets.
pub(super) unsafe fn storage<'a, T>(
    states: usize,
    words: usize,
    storage: *mut c_void,
    bytes: usize,
) -> Result<(&'a mut [T], &'a mut [i16]), Refusal> {
    let (tables, tail) = carve(storage, bytes, words - states, 4 * states)?;
    Ok((tables, slice::from_raw_parts_mut(tail.as_mut_ptr().cast(), states)))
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
    Ok(Probabilities {
        symbols,
        start: array(start, states)?,
        transition: array(transition, states * states)?,
        emission: array(emission, states * symbols)?,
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
        let model = object_mut(model)?;
        let probabilities = probabilities(states, symbols, start, transition, emission)?;
        let (floats, offsets) =
            self::storage(states, model_words(states, symbols), storage, storage_bytes)?;
        let mut header = Header::NEW;
        *model = uhmm_model::new(
            ModelMut::build(&probabilities, &mut header, offsets, floats)?.view(),
            storage,
        );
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
    status(|| {
        let model = uhmm_model::checked(model)?.view();
        let (states, symbols) = (model.chain.states(), model.symbols.symbols());
        let table = |pointer, width| array_mut(pointer, states * width);
        Ok(model.probabilities([
            table(start, 1)?,
            table(transition, states)?,
            table(emission, symbols)?,
        ])?)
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
    status(|| {
        let model = uhmm_model::checked_mut(model)?;
        let end = array(end, model.states.into())?;
        model.train(|model| Ok(model.chain.set_end(end)?))
    })
}

/// A model's end probabilities, which lie in its storage. It is null if there are none.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn uhmm_model_end(model: *const uhmm_model) -> *const f32 {
    uhmm_model::checked(model).map_or(core::ptr::null(), |model| model.products.end.cast())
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
        let result = probabilities(states, symbols, start, transition, emission)?.check();
        if let Err(
            Error::Probability { table: faulty, row: at }
            | Error::RowSum { table: faulty, row: at },
        ) = result
        {
            if let Some(table) = table.as_mut() {
                *table = match faulty {
                    Table::Start | Table::End => UHMM_TABLE_START,
                    Table::Transition => UHMM_TABLE_TRANSITION,
                    Table::Emission => UHMM_TABLE_EMISSION,
                };
            }
            if let Some(row) = row.as_mut() {
                *row = at;
            }
        }
        Ok(result?)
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
    status(|| {
        locate(
            uhmm_model::checked(model)?.logs.chain::<0, Logs>().check_path(array(path, len)?),
            position,
        )
    })
}
