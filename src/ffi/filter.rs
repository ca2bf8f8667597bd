//! The filter.

use super::model::uhmm_model;
use super::status::uhmm_status;
use super::streams::Filter;
use core::ffi::c_void;

/// What is believed about the state now, from all the observations so far. Its members belong to
/// the library.
#[repr(C)]
#[allow(missing_docs)]
pub struct uhmm_filter {
    pub tag: u16,
    pub states: u16,
    pub model: *const c_void,
    pub storage: *mut c_void,
}

/// Starts a filter that has seen nothing.
///
/// `storage` has UHMM_FILTER_BYTES(states). It and the model must last as long as the filter.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn uhmm_filter_init(
    filter: *mut uhmm_filter,
    model: *const uhmm_model,
    storage: *mut c_void,
    storage_bytes: usize,
) -> uhmm_status {
    Filter::<uhmm_model>::init(filter.cast(), model, storage, storage_bytes)
}

/// Takes in a symbol. UHMM_MISSING is a gap, for any model.
///
/// After an error, such as UHMM_ERROR_IMPOSSIBLE, the filter is as it was. The caller can skip the
/// observation, push a gap in its place, or reset.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn uhmm_filter_push(filter: *mut uhmm_filter, symbol: u8) -> uhmm_status {
    Filter::<uhmm_model>::push(filter.cast(), &symbol)
}

/// Like uhmm_filter_push, for a row of `states` scores.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn uhmm_filter_push_scores(
    filter: *mut uhmm_filter,
    scores: *const f32,
) -> uhmm_status {
    Filter::<uhmm_model>::push(filter.cast(), scores)
}

/// Takes in `steps` gaps at once, as after a long sleep. It costs about states³ times log₂ steps.
///
/// `work` has UHMM_FORECAST_BYTES(states).
#[unsafe(no_mangle)]
pub unsafe extern "C" fn uhmm_filter_skip(
    filter: *mut uhmm_filter,
    steps: u32,
    work: *mut c_void,
    work_bytes: usize,
) -> uhmm_status {
    Filter::<uhmm_model>::skip(filter.cast(), steps, (work, work_bytes), None)
}

/// The belief that the filter would have after uhmm_filter_skip. The filter does not change.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn uhmm_filter_forecast(
    filter: *const uhmm_filter,
    steps: u32,
    work: *mut c_void,
    work_bytes: usize,
    belief: *mut f32,
) -> uhmm_status {
    Filter::<uhmm_model>::skip(filter.cast(), steps, (work, work_bytes), Some(belief))
}

/// The probability of each state at the latest observation. Before any, it is the model's start.
///
/// `belief` gets `states` entries.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn uhmm_filter_belief(
    filter: *const uhmm_filter,
    belief: *mut f32,
) -> uhmm_status {
    Filter::<uhmm_model>::belief(filter.cast(), belief)
}

/// The log-probability of all the observations so far.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn uhmm_filter_log_likelihood(
    filter: *const uhmm_filter,
    log_prob: *mut f32,
) -> uhmm_status {
    Filter::<uhmm_model>::read(filter.cast(), log_prob, |filter| filter.log_likelihood())
}

/// The log-probability of the latest observation, given those before it. A low value marks an
/// anomaly. It keeps its precision however large the total has grown.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn uhmm_filter_latest_log_likelihood(
    filter: *const uhmm_filter,
    log_prob: *mut f32,
) -> uhmm_status {
    Filter::<uhmm_model>::read(filter.cast(), log_prob, |filter| {
        filter.state.latest_log_likelihood()
    })
}

/// Forgets every observation.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn uhmm_filter_reset(filter: *mut uhmm_filter) -> uhmm_status {
    Filter::<uhmm_model>::reset(filter.cast())
}
