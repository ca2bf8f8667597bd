//! The online decoder.

use super::model::uhmm_model;
use super::status::uhmm_status;
use super::streams::{Decoder, Output};
use core::ffi::c_void;

/// The longest lag that a decoder can have.
#[cfg(not(target_pointer_width = "16"))]
pub const UHMM_MAX_LAG: usize = 1_048_576;
/// The same where `size_t` has 16 bits.
#[cfg(target_pointer_width = "16")]
pub const UHMM_MAX_LAG: usize = 1000;
const _: () = assert!(UHMM_MAX_LAG == crate::MAX_LAG);

/// Viterbi decoding of endless input. Its members belong to the library.
///
/// Each observation gets exactly one state, in order, at most `lag` observations later. A state is
/// given out as soon as all surviving paths agree on it, and is then exactly uhmm_viterbi's. If the
/// lag runs out first, the best path so far decides, and the decision is forced. Later states
/// continue from a forced one, by a way that meets the best path within 8 steps. If there is none,
/// that is a break, and the path starts afresh from the best. Between breaks it is always possible.
#[repr(C)]
#[allow(missing_docs)]
pub struct uhmm_decoder {
    pub tag: u16,
    pub states: u16,
    pub lag: u32,
    pub model: *const c_void,
    pub storage: *mut c_void,
}

/// What one call to a decoder gave out.
#[repr(C)]
pub struct uhmm_decided {
    /// How many states.
    pub count: usize,
    /// How many of them, at the start, were forced.
    pub forced: usize,
    /// 1 if there is a break before the first of them, and otherwise 0.
    pub broke: u8,
}

/// Starts a decoder that has seen nothing, with a lag from 1 to UHMM_MAX_LAG.
///
/// `storage` has UHMM_DECODER_BYTES(states, lag). It and the model must last as long as the decoder.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn uhmm_decoder_init(
    decoder: *mut uhmm_decoder,
    model: *const uhmm_model,
    lag: usize,
    storage: *mut c_void,
    storage_bytes: usize,
) -> uhmm_status {
    Decoder::<uhmm_model>::init(decoder.cast(), model, lag, storage, storage_bytes)
}

/// Takes in a symbol, and writes the states that this settles, oldest first.
///
/// `states` has room for `capacity`, which is at least UHMM_DECODER_CAPACITY(lag). It refuses the
/// same observations as uhmm_filter_push. The decoder is then as it was, and `decided` counts 0.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn uhmm_decoder_push(
    decoder: *mut uhmm_decoder,
    symbol: u8,
    states: *mut u8,
    capacity: usize,
    decided: *mut uhmm_decided,
) -> uhmm_status {
    Decoder::<uhmm_model>::push(decoder.cast(), &symbol, Output { states, capacity, decided })
}

/// Like uhmm_decoder_push, for a row of one score a state.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn uhmm_decoder_push_scores(
    decoder: *mut uhmm_decoder,
    scores: *const f32,
    states: *mut u8,
    capacity: usize,
    decided: *mut uhmm_decided,
) -> uhmm_status {
    Decoder::<uhmm_model>::push(decoder.cast(), scores, Output { states, capacity, decided })
}

/// Writes every undecided state, from the best path: at the end of the input, uhmm_viterbi's.
///
/// More observations may follow, and their states continue from these. `states` and `capacity` are
/// as for uhmm_decoder_push.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn uhmm_decoder_flush(
    decoder: *mut uhmm_decoder,
    states: *mut u8,
    capacity: usize,
    decided: *mut uhmm_decided,
) -> uhmm_status {
    Decoder::<uhmm_model>::flush(decoder.cast(), Output { states, capacity, decided })
}

/// The state that the best path is in now, with no delay, and that path's log-probability.
///
/// Before the first observation it returns UHMM_ERROR_EMPTY.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn uhmm_decoder_best(
    decoder: *const uhmm_decoder,
    state: *mut u8,
    log_prob: *mut f32,
) -> uhmm_status {
    Decoder::<uhmm_model>::best(decoder.cast(), state, log_prob)
}

/// Forgets every observation, and the undecided states.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn uhmm_decoder_reset(decoder: *mut uhmm_decoder) -> uhmm_status {
    Decoder::<uhmm_model>::reset(decoder.cast())
}
