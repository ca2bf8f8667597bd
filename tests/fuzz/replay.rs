//! Runs a target without libFuzzer: on its seeds, and then on inputs that are drawn from a fixed seed.
//! No coverage guides them, so every machine tries the same ones.

#![cfg_attr(feature = "libfuzzer", allow(dead_code))]

use fastrand::Rng;
use std::{fs, panic, path::Path};

const RUNS: usize = 20_000;

/// Defines a target's entry point, with libFuzzer or without. `recipes` are the starts of the inputs
/// whose other bytes are all valid.
macro_rules! target {
    ($run:ident, recipes: $recipes:expr) => {
        #[cfg(feature = "libfuzzer")]
        libfuzzer_sys::fuzz_target!(|input: &[u8]| $run(input));
        #[cfg(not(feature = "libfuzzer"))]
        fn main() {
            replay::run(env!("CARGO_BIN_NAME"), &$recipes, $run)
        }
    };
}

/// The entries of a libFuzzer dictionary.
fn words(text: &str) -> Vec<Vec<u8>> {
    let word = |line: &str| {
        let (mut bytes, mut word) = (line.strip_prefix('"')?.strip_suffix('"')?.bytes(), vec![]);
        while let Some(byte) = bytes.next() {
            word.push(match (byte == b'\\').then(|| bytes.next()).flatten() {
                Some(b'x') => {
                    u8::from_str_radix(str::from_utf8(&[bytes.next()?, bytes.next()?]).ok()?, 16)
                        .ok()?
                }
                escaped => escaped.unwrap_or(byte),
            });
        }
        Some(word)
    };
    text.lines().filter_map(word).collect()
}

/// Replaces a few short stretches with nothing, a byte, a word, or another stretch.
fn mutated(seed: &[u8], words: &[Vec<u8>], rng: &mut Rng) -> Vec<u8> {
    let mut input = seed.to_vec();
    for _ in 0..rng.usize(1..5) {
        let mut stretch = |longest: usize| {
            let start = rng.usize(..=input.len());
            start..input.len().min(start + rng.usize(..longest))
        };
        let (old, other) = (stretch(3), stretch(40));
        let new = match rng.u8(..5) {
            0 => vec![],
            1 => vec![rng.u8(..)],
            2 => vec![rng.u8(b'0'..=b'9')],
            3 => rng.choice(words).cloned().unwrap_or_default(),
            _ => input[other].to_vec(),
        };
        input.splice(old, new);
    }
    input
}

pub fn run(name: &str, recipes: &[&str], target: fn(&[u8])) {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join(name);
    let words = words(&fs::read_to_string(folder.join("dictionary")).unwrap_or_default());
    let files = fs::read_dir(folder.join("seeds")).into_iter().flatten();
    let mut seeds = Vec::from_iter(files.map(|file| fs::read(file.unwrap().path()).unwrap()));
    seeds.sort();
    let mut rng = Rng::with_seed(1);
    let drawn = (0..RUNS).map(|_| match rng.choice(&seeds) {
        Some(seed) if rng.bool() => mutated(seed, &words, &mut rng),
        _ => {
            let (start, len) = (rng.choice(recipes).unwrap().bytes(), rng.usize(..400));
            start.chain((0..len).map(|_| rng.u8(..))).collect()
        }
    });
    for input in seeds.iter().cloned().chain(drawn) {
        if panic::catch_unwind(|| target(&input)).is_err() {
            let path = format!("build/fuzz/{name}-fault");
            fs::write(&path, input).unwrap();
            panic!("the input is in {path}");
        }
    }
    println!("fuzz/{name}: {} seeds and {RUNS} drawn inputs", seeds.len());
}
