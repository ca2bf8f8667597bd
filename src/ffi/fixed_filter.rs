//! The filter in fixed point.

use super::filter::{Handle, uhmm_filter};
use super::fixed::uhmm_fixed_model;
use super::status::uhmm_status;
use crate::stream::filter::FilterView;
use core::ffi::c_void;

/// A uhmm_filter for a fixed-point model. Its member belongs to the library.
#[repr(C)]
#[allow(missing_docs)]
pub struct uhmm_fixed_filter {
    pub inner: uhmm_filter,
}

type Fixed = Handle<uhmm_fixed_model>;

/// Like uhmm_filter_init. `storage` has UHMM_FIXED_FILTER_BYTES(states).
#[unsafe(no_mangle)]
pub unsafe extern "C" fn uhmm_fixed_filter_init(
    filter: *mut uhmm_fixed_filter,
    model: *const uhmm_fixed_model,
    storage: *mut c_void,
    storage_bytes: usize,
) -> uhmm_status {
    // SAFETY: the header's contract.
    unsafe { Fixed::init(filter.cast(), model, storage, storage_bytes) }
}

/// Like uhmm_filter_push.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn uhmm_fixed_filter_push(
    filter: *mut uhmm_fixed_filter,
    symbol: u8,
) -> uhmm_status {
    // SAFETY: the header's contract.
    unsafe { Fixed::new(filter.cast()).push::<u8>(symbol) }
}

/// Like uhmm_filter_push_scores, for a row of `states` scores.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn uhmm_fixed_filter_push_scores(
    filter: *mut uhmm_fixed_filter,
    scores: *const i32,
) -> uhmm_status {
    // SAFETY: the header's contract.
    unsafe { Fixed::new(filter.cast()).push::<i32>(scores) }
}

/// Like uhmm_filter_belief. `belief` gets `states` entries from 0 to UHMM_FIXED_ONE.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn uhmm_fixed_filter_belief(
    filter: *const uhmm_fixed_filter,
    belief: *mut i32,
) -> uhmm_status {
    // SAFETY: the header's contract.
    unsafe { Fixed::new(filter.cast()).belief(belief) }
}

/// Like uhmm_filter_log_likelihood.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn uhmm_fixed_filter_log_likelihood(
    filter: *const uhmm_fixed_filter,
    log_prob: *mut i64,
) -> uhmm_status {
    // SAFETY: the header's contract.
    unsafe { Fixed::new(filter.cast()).read(log_prob, FilterView::log_likelihood) }
}

/// Like uhmm_filter_latest_log_likelihood.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn uhmm_fixed_filter_latest_log_likelihood(
    filter: *const uhmm_fixed_filter,
    log_prob: *mut i64,
) -> uhmm_status {
    // SAFETY: the header's contract.
    unsafe { Fixed::new(filter.cast()).read(log_prob, FilterView::latest_log_likelihood) }
}

/// Like uhmm_filter_reset.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn uhmm_fixed_filter_reset(filter: *mut uhmm_fixed_filter) -> uhmm_status {
    // SAFETY: the header's contract.
    unsafe { Fixed::new(filter.cast()).reset() }
}
