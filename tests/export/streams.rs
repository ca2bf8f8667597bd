// Prints what streams.h prints, from exported Rust. cli/tests/export adds the models and `main`.

use core::ffi::{CStr, c_char};
use core::fmt::Write;
use uhmm::{Decision, Error};

// The lines are printed by C, because the prebuilt `core::fmt` makes unaligned accesses.
unsafe extern "C" {
    fn printf(format: *const c_char, ...) -> i32;
    safe fn putchar(byte: i32) -> i32;
    safe fn exit(status: i32) -> !;
}

#[panic_handler]
fn panic(info: &core::panic::PanicInfo) -> ! {
    let _ = writeln!(Line::default(), "{info}");
    exit(1)
}

fn print(format: &CStr, number: u32) {
    // SAFETY: each format takes one unsigned int.
    unsafe { printf(format.as_ptr(), number) };
}

/// One stream's line, with the hash of all that it has said.
#[derive(Default)]
struct Line(u32);

impl Write for Line {
    fn write_str(&mut self, text: &str) -> core::fmt::Result {
        text.bytes().for_each(|byte| _ = putchar(byte.into()));
        Ok(())
    }
}

impl Line {
    fn say(&mut self, words: &[u32]) {
        for word in words {
            self.0 = self.0.rotate_left(5).wrapping_mul(16_777_619) ^ word;
        }
    }

    fn state(&mut self, state: u32) {
        print(c" %u", state);
        self.say(&[state]);
    }

    /// `call` returns the decoder's state and the features that it ignored.
    fn decided(
        &mut self,
        call: &mut dyn FnMut(&mut dyn FnMut(Decision)) -> Result<(u8, usize), Error>,
    ) -> Result<(), Error> {
        let (mut states, mut count, mut forced, mut broke) = ([0; 65], 0, 0, false);
        let (state, ignored) = call(&mut |decision| {
            (states[count], count) = (decision.state, count + 1);
            (forced, broke) = (forced + u32::from(decision.forced), broke | decision.after_break);
        })?;
        self.say(&[state.into(), ignored as u32, forced, broke.into()]);
        states[..count].iter().for_each(|&state| self.state(state.into()));
        Ok(())
    }
}

/// The bits of a float, or the low ones of an integer.
fn bits<T>(number: &T) -> u32 {
    const { assert!(size_of::<T>() >= 4) };
    // SAFETY: it is a number of at least that size.
    unsafe { core::mem::transmute_copy(number) }
}

/// Before each input, the stream refuses some, and is then replaced with a copy.
fn follow<S: Clone + Default, X: Copy>(
    name: &str,
    (inputs, refused): (&[X], &[X]),
    push: fn(&mut S, X, &mut Line) -> Result<(), Error>,
    flush: fn(&mut S, &mut Line),
) {
    let (mut stream, mut line) = (S::default(), Line::default());
    line.write_str(name).unwrap();
    for (t, &input) in inputs.iter().enumerate() {
        assert!(refused.iter().all(|&input| push(&mut stream, input, &mut line).is_err()));
        stream = stream.clone();
        push(&mut stream, input, &mut line).unwrap();
        if t + 2 >= inputs.len() {
            flush(&mut stream, &mut line);
        }
    }
    print(c" %08x\n", line.0);
}

macro_rules! filter_and_decoder {
    ($model:ident, $inputs:expr) => {
        follow::<$model::stream::Filter, _>(
            concat!(stringify!($model), " filter"),
            $inputs,
            |filter, input, line| {
                filter.push(input)?;
                line.state(filter.state().into());
                line.say(&[filter.ignored() as u32, bits(&filter.surprise())]);
                line.say(&filter.belief().each_ref().map(bits));
                Ok(())
            },
            |_, _| {},
        );
        follow::<$model::stream::Decoder, _>(
            concat!(stringify!($model), " decoder"),
            $inputs,
            |decoder, input, line| {
                line.decided(&mut |give| {
                    decoder.push(input, give).map(|()| (decoder.state(), decoder.ignored()))
                })
            },
            |decoder, line| {
                let flushed = line.decided(&mut |give| {
                    decoder.flush(give);
                    Ok((decoder.state(), 0))
                });
                flushed.unwrap();
            },
        );
    };
}

macro_rules! bank_alone {
    ($model:ident, $inputs:expr) => {
        follow::<$model::stream::Bank, _>(
            concat!(stringify!($model), " bank"),
            $inputs,
            |bank, input, line| {
                bank.push(input)?;
                let pick = bank.pick().unwrap();
                line.state(pick.index as u32);
                line.say(&[bank.ignored() as u32, bits(&pick.log_likelihood), bits(&pick.margin)]);
                Ok(())
            },
            |_, _| {},
        );
    };
}
