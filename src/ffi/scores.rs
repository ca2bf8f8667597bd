//! The batch calls that take scores.

use super::batch::Call;
use super::model::uhmm_model;
use super::status::uhmm_status;
use core::ffi::c_void;

/// Like uhmm_log_joint, for `len` rows of `states` scores.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn uhmm_log_joint_scores(
    model: *const uhmm_model,
    scores: *const f32,
    path: *const u8,
    len: usize,
    log_prob: *mut f32,
) -> uhmm_status {
    // SAFETY: the header's contract.
    unsafe { Call::bare(model, scores, len).log_joint(path, log_prob) }
}

/// Like uhmm_log_likelihood, for `len` rows of `states` scores.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn uhmm_log_likelihood_scores(
    model: *const uhmm_model,
    scores: *const f32,
    len: usize,
    work: *mut c_void,
    work_bytes: usize,
    log_prob: *mut f32,
) -> uhmm_status {
    // SAFETY: the header's contract.
    unsafe { Call { model, first: scores, len, work, work_bytes }.log_likelihood(log_prob) }
}

/// Like uhmm_viterbi, for `len` rows of `states` scores.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn uhmm_viterbi_scores(
    model: *const uhmm_model,
    scores: *const f32,
    len: usize,
    work: *mut c_void,
    work_bytes: usize,
    path: *mut u8,
    log_prob: *mut f32,
) -> uhmm_status {
    // SAFETY: the header's contract.
    unsafe { Call { model, first: scores, len, work, work_bytes }.viterbi(path, log_prob) }
}

/// Like uhmm_log_backward, for `len` rows of `states` scores.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn uhmm_log_backward_scores(
    model: *const uhmm_model,
    scores: *const f32,
    len: usize,
    work: *mut c_void,
    work_bytes: usize,
    log_beta: *mut f32,
) -> uhmm_status {
    // SAFETY: the header's contract.
    unsafe { Call { model, first: scores, len, work, work_bytes }.log_backward(log_beta) }
}

/// Like uhmm_posteriors, for `len` rows of `states` scores.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn uhmm_posteriors_scores(
    model: *const uhmm_model,
    scores: *const f32,
    len: usize,
    work: *mut c_void,
    work_bytes: usize,
    posteriors: *mut f32,
    log_prob: *mut f32,
) -> uhmm_status {
    // SAFETY: the header's contract.
    unsafe { Call { model, first: scores, len, work, work_bytes }.posteriors(posteriors, log_prob) }
}

/// Like uhmm_posterior_decode, for `len` rows of `states` scores.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn uhmm_posterior_decode_scores(
    model: *const uhmm_model,
    scores: *const f32,
    len: usize,
    work: *mut c_void,
    work_bytes: usize,
    path: *mut u8,
    log_prob: *mut f32,
) -> uhmm_status {
    // SAFETY: the header's contract.
    unsafe { Call { model, first: scores, len, work, work_bytes }.posterior_decode(path, log_prob) }
}

/// Finds the first of `len` rows of scores that holds NaN or +infinity.
///
/// With UHMM_ERROR_SCORE, it stores the row's number in `position`, which may be null.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn uhmm_check_scores(
    model: *const uhmm_model,
    scores: *const f32,
    len: usize,
    position: *mut usize,
) -> uhmm_status {
    // SAFETY: the header's contract.
    unsafe { Call::bare(model, scores, len).check(position) }
}
