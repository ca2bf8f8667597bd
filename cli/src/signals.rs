//! Holding back Ctrl-C and its like, for the moment in which a temporary file has a name.

use signal_hook::{consts, flag, low_level};
use std::io;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, OnceLock};

struct Flags {
    /// Whether a signal may end the command at once.
    is_idle: Arc<AtomicBool>,
    /// The signal that had to wait.
    waiting: Arc<AtomicUsize>,
}

static FLAGS: OnceLock<Flags> = OnceLock::new();
static ARE_OURS: AtomicBool = AtomicBool::new(false);

/// Says that the process is the command, and not a program that has its own use for signals.
pub fn claim() {
    ARE_OURS.store(true, SeqCst);
}

fn register() -> Flags {
    let flags = Flags { is_idle: Arc::default(), waiting: Arc::default() };
    for signal in [consts::SIGINT, consts::SIGTERM] {
        // A signal that cannot be caught keeps its usual effect.
        let _ = flag::register_usize(signal, flags.waiting.clone(), signal as usize)
            .and_then(|_| flag::register_conditional_default(signal, flags.is_idle.clone()));
    }
    flags
}

/// Runs a short job to its end. A signal to stop the command takes effect only afterwards.
pub fn uninterrupted(job: impl FnOnce() -> io::Result<()>) -> io::Result<()> {
    if !ARE_OURS.load(SeqCst) {
        return job();
    }
    let Flags { is_idle, waiting } = FLAGS.get_or_init(register);
    is_idle.store(false, SeqCst);
    let result = job();
    is_idle.store(true, SeqCst);
    match waiting.load(SeqCst) {
        0 => result,
        signal => low_level::emulate_default_handler(signal as i32),
    }
}
