//! How a call from Python gets its options, runs without the GIL, and fails.

use clap::error::ErrorKind;
use pyo3::exceptions::{PyTypeError, PyValueError};
use pyo3::prelude::*;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Mutex, mpsc};
use std::{io, time::Duration};
use uhmm_cli::Message;
use uhmm_trainer::train::Progress;

/// How often a long call looks for Ctrl-C.
const POLL: Duration = Duration::from_millis(50);

/// Reads options with the command's own parser, so that they have its defaults and its checks.
pub fn parse<T: clap::Args>(flags: Vec<String>) -> PyResult<T> {
    let command = clap::Command::new("uhmm").no_binary_name(true).disable_help_flag(true);
    let matches = T::augment_args(command).try_get_matches_from(flags);
    matches.and_then(|matches| T::from_arg_matches(&matches)).map_err(|error| {
        let text = error.to_string();
        let cause = text.trim_start_matches("error: ").split("\n\nUsage:").next();
        let cause = cause.unwrap_or_default().trim().to_owned();
        match error.kind() {
            ErrorKind::UnknownArgument => PyTypeError::new_err(cause),
            _ => PyValueError::new_err(cause),
        }
    })
}

/// An `OSError` if a file is at fault, and otherwise a `ValueError`.
pub fn raise(error: anyhow::Error) -> PyErr {
    let message = format!("{error:#}");
    match error.downcast_ref::<io::Error>() {
        Some(cause) => io::Error::new(cause.kind(), message).into(),
        None => PyValueError::new_err(message),
    }
}

/// A job's result, and what it told. An error has that as its notes.
pub fn with_messages<T>(
    py: Python,
    (result, messages): (anyhow::Result<T>, Vec<Message>),
) -> PyResult<(T, Vec<String>)> {
    let messages = Vec::from_iter(messages.into_iter().map(|message| message.text));
    match result {
        Ok(result) => Ok((result, messages)),
        Err(error) => {
            let error = raise(error);
            messages.into_iter().try_for_each(|message| error.add_note(py, message))?;
            Err(error)
        }
    }
}

/// Runs a long job on threads of its own, while this one waits for Ctrl-C. That ends the call at once, and the job when it
/// next shows progress. A pool that outlived the call would hang a process that forks, as `multiprocessing` does.
pub fn interruptible<T: Send + 'static>(
    py: Python,
    job: impl FnOnce(&(dyn Fn(Progress) + Sync)) -> T + Send + 'static,
) -> PyResult<T> {
    let pool = rayon::ThreadPoolBuilder::new().build().map_err(|error| raise(error.into()))?;
    let (is_abandoned, (sender, receiver)) = (Arc::new(AtomicBool::new(false)), mpsc::channel());
    let must_stop = is_abandoned.clone();
    pool.spawn(move || {
        // Unlike a panic, this prints nothing.
        let progress = |_| {
            if must_stop.load(Relaxed) {
                resume_unwind(Box::new(()))
            }
        };
        drop(sender.send(catch_unwind(AssertUnwindSafe(|| job(&progress)))));
    });
    let receiver = Mutex::new(receiver);
    loop {
        if let Some(result) = py.detach(|| receiver.lock().ok()?.recv_timeout(POLL).ok()) {
            return Ok(result.unwrap_or_else(|panic| resume_unwind(panic)));
        }
        py.check_signals().inspect_err(|_| is_abandoned.store(true, Relaxed))?;
    }
}
