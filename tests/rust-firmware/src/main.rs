//! Tells whether a room is occupied from a noisy motion sensor, one reading at a time.
//!
//! `cargo run --release` in this directory runs it under QEMU, after `make setup` in the one above.
#![no_std]
#![no_main]

use cortex_m_rt::entry;
use cortex_m_semihosting::{debug, hprintln};
use panic_semihosting as _;
use uhmm::{Decision, Decoder, Error, Filter, Hmm, MISSING, Tables, ring_rows};

const STATES: [&str; 2] = ["empty", "occupied"];
const OCCUPIED: usize = 1;
/// The most readings by which a decision may trail its own.
const LAG: usize = 16;

/// 0 is still and 1 is motion. The sensor misses one reading, and garbles another.
const READINGS: [u8; 32] = [
    0, 0, 0, 1, 0, 0, 0, 0, 0, 0, 1, 1, 0, 1, MISSING, 1, 1, 7, 1, 0, 1, 1, 0, 0, 0, 0, 0, 0, 0, 0,
    0, 0,
];

fn watch() -> Result<(), Error> {
    let room = Hmm::new(&Tables {
        start: [0.5, 0.5],
        transition: [[0.95, 0.05], [0.05, 0.95]],
        emission: [[0.9, 0.1], [0.3, 0.7]],
    })?;
    // The filter answers at once. The decoder waits for more evidence, and is steadier.
    let mut filter = Filter::new(&room);
    let mut decoder = Decoder::<2, 2, { ring_rows(LAG) }>::new(&room);

    let (mut step, mut previous) = (0, None);
    let mut report = |Decision { state, .. }| {
        if previous.replace(state) != Some(state) {
            hprintln!("{} from step {}", STATES[usize::from(state)], step);
        }
        step += 1;
    };

    for mut reading in READINGS {
        // A refused reading leaves the stream as it was. A gap in its place keeps time.
        if let Err(error) = filter.push(reading) {
            hprintln!("refused {}: {}", reading, error);
            reading = MISSING;
            filter.push(reading)?;
        }
        decoder.push(reading, &mut report)?;
    }
    decoder.flush(&mut report);

    hprintln!("probability of being occupied now: {:.4}", filter.belief()[OCCUPIED]);
    hprintln!("log-likelihood of {} readings: {:.4}", filter.steps(), filter.log_likelihood());
    Ok(())
}

#[entry]
fn main() -> ! {
    let result = watch().inspect_err(|error| hprintln!("error: {}", error));
    // QEMU stops at the first call. A debugger may carry on.
    loop {
        debug::exit(if result.is_ok() { debug::EXIT_SUCCESS } else { debug::EXIT_FAILURE });
    }
}
