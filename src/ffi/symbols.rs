//! The batch calls that take symbols.

use super::batch::Call;
use super::model::uhmm_model;
use super::status::uhmm_status;
use core::ffi::c_void;

/// The log-probability of taking `path` and emitting `symbols`, which both have `len` entries.
///
/// It is -infinity, with UHMM_OK, if that cannot happen.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn uhmm_log_joint(
    model: *const uhmm_model,
    symbols: *const u8,
    path: *const u8,
    len: usize,
    log_prob: *mut f32,
) -> uhmm_status {
    // SAFETY: the header's contract.
    unsafe { Call::bare(model, symbols, len).log_joint(path, log_prob) }
}

/// The log-probability of `len` symbols, over all paths: the forward algorithm.
///
/// It is -infinity, with UHMM_OK, if they are impossible.
/// `work` has UHMM_LIKELIHOOD_BYTES(states), whatever the length.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn uhmm_log_likelihood(
    model: *const uhmm_model,
    symbols: *const u8,
    len: usize,
    work: *mut c_void,
    work_bytes: usize,
    log_prob: *mut f32,
) -> uhmm_status {
    // SAFETY: the header's contract.
    unsafe { Call { model, first: symbols, len, work, work_bytes }.log_likelihood(log_prob) }
}

/// The most probable path for `len` symbols, and the log-probability of both together.
///
/// `path` gets `len` states. `work` has UHMM_VITERBI_BYTES(states, len).
#[unsafe(no_mangle)]
pub unsafe extern "C" fn uhmm_viterbi(
    model: *const uhmm_model,
    symbols: *const u8,
    len: usize,
    work: *mut c_void,
    work_bytes: usize,
    path: *mut u8,
    log_prob: *mut f32,
) -> uhmm_status {
    // SAFETY: the header's contract.
    unsafe { Call { model, first: symbols, len, work, work_bytes }.viterbi(path, log_prob) }
}

/// The backward algorithm: for each step and state, the log-probability of the later symbols.
///
/// `log_beta` gets `len` rows of `states`. `work` has UHMM_BACKWARD_BYTES(states).
#[unsafe(no_mangle)]
pub unsafe extern "C" fn uhmm_log_backward(
    model: *const uhmm_model,
    symbols: *const u8,
    len: usize,
    work: *mut c_void,
    work_bytes: usize,
    log_beta: *mut f32,
) -> uhmm_status {
    // SAFETY: the header's contract.
    unsafe { Call { model, first: symbols, len, work, work_bytes }.log_backward(log_beta) }
}

/// The probability of each state at each step, given all `len` symbols, and their log-likelihood.
///
/// `posteriors` gets `len` rows of `states`. `work` has UHMM_POSTERIORS_BYTES(states, len).
#[unsafe(no_mangle)]
pub unsafe extern "C" fn uhmm_posteriors(
    model: *const uhmm_model,
    symbols: *const u8,
    len: usize,
    work: *mut c_void,
    work_bytes: usize,
    posteriors: *mut f32,
    log_prob: *mut f32,
) -> uhmm_status {
    // SAFETY: the header's contract.
    unsafe {
        Call { model, first: symbols, len, work, work_bytes }.posteriors(posteriors, log_prob)
    }
}

/// The most probable state at each step, given all `len` symbols, and their log-likelihood.
///
/// This gets the most steps right on average, whereas uhmm_viterbi is the most likely to get all of
/// them right. Each step is chosen on its own, so the path can be impossible: it may cross a
/// transition of probability 0.
///
/// `path` gets `len` states. `work` has UHMM_POSTERIOR_DECODE_BYTES(states, len).
#[unsafe(no_mangle)]
pub unsafe extern "C" fn uhmm_posterior_decode(
    model: *const uhmm_model,
    symbols: *const u8,
    len: usize,
    work: *mut c_void,
    work_bytes: usize,
    path: *mut u8,
    log_prob: *mut f32,
) -> uhmm_status {
    // SAFETY: the header's contract.
    unsafe {
        Call { model, first: symbols, len, work, work_bytes }.posterior_decode(path, log_prob)
    }
}

/// Finds the first of `len` symbols that is out of range.
///
/// With UHMM_ERROR_SYMBOL, it stores the symbol's place in `position`, which may be null.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn uhmm_check_symbols(
    model: *const uhmm_model,
    symbols: *const u8,
    len: usize,
    position: *mut usize,
) -> uhmm_status {
    // SAFETY: the header's contract.
    unsafe { Call::bare(model, symbols, len).check(position) }
}
