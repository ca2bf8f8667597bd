//! Fixed-point models, and their batch calls.

use super::batch::Call;
use super::handle::{AnyModel, Tagged, UHMM_LAYOUT, uhmm_records_};
use super::memory::{Buffer, object_mut};
use super::model::uhmm_model;
use super::status::{status, uhmm_status};
use crate::model::check::valid_sizes;
use crate::model::sizes::fixed_model_words;
use core::ffi::c_void;

/// One nat, or a probability of 1, in fixed point.
pub const UHMM_FIXED_ONE: i32 = 65_536;
/// In a fixed-point reading, a feature that is missing.
pub const UHMM_FIXED_MISSING: i32 = -2_147_483_647 - 1;
/// The `tag` of a fixed-point model that is ready for use.
pub const UHMM_FIXED_MODEL_TAG: u16 = 0x4600 + UHMM_LAYOUT;

const _: () = assert!(UHMM_FIXED_ONE == crate::numeric::short::ONE);

/// A model in fixed point, for cores without an FPU.
///
/// Each uhmm_fixed_ function is like its namesake, in Q16 fixed point: UHMM_FIXED_ONE is 1. A score
/// of UHMM_FIXED_IMPOSSIBLE_SCORE, and a log-likelihood of UHMM_FIXED_IMPOSSIBLE, are -infinity. Only
/// uhmm_fixed_model_init uses floating point, and a model from `uhmm export --fixed-point` does not
/// need it.
///
/// Results are within 0.001 nat a step of exact.
///
/// `states` and `symbols` may be read. The other members belong to the library.
#[repr(C)]
#[allow(missing_docs)]
pub struct uhmm_fixed_model {
    pub tag: u16,
    pub states: u16,
    pub symbols: u8,
    records: uhmm_records_,
}

impl Tagged for uhmm_fixed_model {
    fn is_ready(&self) -> bool {
        self.tag == UHMM_FIXED_MODEL_TAG && valid_sizes(self.states.into(), 0)
    }
}

impl AnyModel for uhmm_fixed_model {
    type Score = i32;
    const FILTER_TAG: u16 = 0xF118;
    const DECODER_TAG: u16 = 0xDEC1;

    fn states(&self) -> usize {
        self.states.into()
    }

    fn records(&self) -> &uhmm_records_ {
        &self.records
    }
}

/// Converts a model, which is not needed afterwards.
///
/// `storage` has UHMM_FIXED_MODEL_BYTES(states, symbols), and must last as long as `fixed`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn uhmm_fixed_model_init(
    fixed: *mut uhmm_fixed_model,
    model: *const uhmm_model,
    storage: *mut c_void,
    storage_bytes: usize,
) -> uhmm_status {
    status(|| {
        // SAFETY: the header's contract.
        let (fixed, model, buffer) = unsafe {
            (object_mut(fixed)?, uhmm_model::checked(model)?, Buffer::new(storage, storage_bytes))
        };
        let (&uhmm_model { states, symbols, .. }, storage) = (model, buffer.aligned());
        let words = buffer.words(fixed_model_words(states.into(), symbols.into()))?;
        let records = uhmm_records_::new(model.view::<0>()?.to_fixed(words)?, storage);
        *fixed = uhmm_fixed_model { tag: UHMM_FIXED_MODEL_TAG, states, symbols, records };
        Ok(())
    })
}

/// Like uhmm_log_likelihood. `work` has UHMM_FIXED_LIKELIHOOD_BYTES(states).
#[unsafe(no_mangle)]
pub unsafe extern "C" fn uhmm_fixed_log_likelihood(
    model: *const uhmm_fixed_model,
    symbols: *const u8,
    len: usize,
    work: *mut c_void,
    work_bytes: usize,
    log_prob: *mut i64,
) -> uhmm_status {
    // SAFETY: the header's contract.
    unsafe { Call { model, first: symbols, len, work, work_bytes }.log_likelihood(log_prob) }
}

/// Like uhmm_fixed_log_likelihood, for `len` rows of `states` scores.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn uhmm_fixed_log_likelihood_scores(
    model: *const uhmm_fixed_model,
    scores: *const i32,
    len: usize,
    work: *mut c_void,
    work_bytes: usize,
    log_prob: *mut i64,
) -> uhmm_status {
    // SAFETY: the header's contract.
    unsafe { Call { model, first: scores, len, work, work_bytes }.log_likelihood(log_prob) }
}

/// Like uhmm_viterbi. `work` has UHMM_VITERBI_BYTES(states, len).
#[unsafe(no_mangle)]
pub unsafe extern "C" fn uhmm_fixed_viterbi(
    model: *const uhmm_fixed_model,
    symbols: *const u8,
    len: usize,
    work: *mut c_void,
    work_bytes: usize,
    path: *mut u8,
    log_prob: *mut i64,
) -> uhmm_status {
    // SAFETY: the header's contract.
    unsafe { Call { model, first: symbols, len, work, work_bytes }.viterbi(path, log_prob) }
}

/// Like uhmm_fixed_viterbi, for `len` rows of `states` scores.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn uhmm_fixed_viterbi_scores(
    model: *const uhmm_fixed_model,
    scores: *const i32,
    len: usize,
    work: *mut c_void,
    work_bytes: usize,
    path: *mut u8,
    log_prob: *mut i64,
) -> uhmm_status {
    // SAFETY: the header's contract.
    unsafe { Call { model, first: scores, len, work, work_bytes }.viterbi(path, log_prob) }
}

/// Like uhmm_check_symbols. Every score is valid, so there is no check for those.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn uhmm_fixed_check_symbols(
    model: *const uhmm_fixed_model,
    symbols: *const u8,
    len: usize,
    position: *mut usize,
) -> uhmm_status {
    // SAFETY: the header's contract.
    unsafe { Call::bare(model, symbols, len).check(position) }
}
