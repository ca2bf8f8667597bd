//! The online decoder in fixed point.

use super::decoder::{Handle, Output, uhmm_decided, uhmm_decoder};
use super::fixed::uhmm_fixed_model;
use super::status::uhmm_status;
use core::ffi::c_void;

/// A uhmm_decoder for a fixed-point model. Its member belongs to the library.
#[repr(C)]
#[allow(missing_docs)]
pub struct uhmm_fixed_decoder {
    pub inner: uhmm_decoder,
}

type Fixed = Handle<uhmm_fixed_model>;

/// Like uhmm_decoder_init. `storage` has UHMM_DECODER_BYTES(states, lag).
#[unsafe(no_mangle)]
pub unsafe extern "C" fn uhmm_fixed_decoder_init(
    decoder: *mut uhmm_fixed_decoder,
    model: *const uhmm_fixed_model,
    lag: usize,
    storage: *mut c_void,
    storage_bytes: usize,
) -> uhmm_status {
    // SAFETY: the header's contract.
    unsafe { Fixed::init(decoder.cast(), model, lag, storage, storage_bytes) }
}

/// Like uhmm_decoder_push.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn uhmm_fixed_decoder_push(
    decoder: *mut uhmm_fixed_decoder,
    symbol: u8,
    states: *mut u8,
    capacity: usize,
    decided: *mut uhmm_decided,
) -> uhmm_status {
    // SAFETY: the header's contract.
    unsafe { Fixed::new(decoder.cast()).push::<u8>(symbol, Output { states, capacity, decided }) }
}

/// Like uhmm_decoder_push_scores.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn uhmm_fixed_decoder_push_scores(
    decoder: *mut uhmm_fixed_decoder,
    scores: *const i32,
    states: *mut u8,
    capacity: usize,
    decided: *mut uhmm_decided,
) -> uhmm_status {
    // SAFETY: the header's contract.
    unsafe { Fixed::new(decoder.cast()).push::<i32>(scores, Output { states, capacity, decided }) }
}

/// Like uhmm_decoder_flush.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn uhmm_fixed_decoder_flush(
    decoder: *mut uhmm_fixed_decoder,
    states: *mut u8,
    capacity: usize,
    decided: *mut uhmm_decided,
) -> uhmm_status {
    // SAFETY: the header's contract.
    unsafe { Fixed::new(decoder.cast()).flush(Output { states, capacity, decided }) }
}

/// Like uhmm_decoder_best.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn uhmm_fixed_decoder_best(
    decoder: *const uhmm_fixed_decoder,
    state: *mut u8,
    log_prob: *mut i64,
) -> uhmm_status {
    // SAFETY: the header's contract.
    unsafe { Fixed::new(decoder.cast()).best(state, log_prob) }
}

/// Like uhmm_decoder_reset.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn uhmm_fixed_decoder_reset(decoder: *mut uhmm_fixed_decoder) -> uhmm_status {
    // SAFETY: the header's contract.
    unsafe { Fixed::new(decoder.cast()).reset() }
}
