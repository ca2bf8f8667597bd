//! Holding back Ctrl-C and its like, for the moment in which a temporary file has a name.

use signal_hook::{consts, flag, low_level};
use std::io;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, LazyLock};

/// Whether a signal may end the command at once, and the one that had to wait.
type Flags = (Arc<AtomicBool>, Arc<AtomicUsize>);

static FLAGS: LazyLock<io::Result<Flags>> = LazyLock::new(|| {
    let flags = Flags::default();
    for signal in [consts::SIGINT, consts::SIGTERM] {
        flag::register_usize(signal, flags.1.clone(), signal as usize)?;
        flag::register_conditional_default(signal, flags.0.clone())?;
    }
    Ok(flags)
});

/// Runs a short job to its end. A signal to stop takes effect only afterwards.
pub fn uninterrupted(job: impl FnOnce() -> io::Result<()>) -> io::Result<()> {
    let Ok((is_idle, waiting)) = &*FLAGS else { return job() };
    is_idle.store(false, SeqCst);
    let result = job();
    is_idle.store(true, SeqCst);
    match waiting.load(SeqCst) {
        0 => result,
        signal => low_level::emulate_default_handler(signal as i32),
    }
}
