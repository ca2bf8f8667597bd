//! The image's check. An input chooses a valid image, changes a few of its words and repairs its checksum.
//! Whatever then passes the check must run each stream with no panic, no NaN and no state that it lacks. Whatever
//! passes as an update of the valid image must hold all that its program would read.
#![cfg_attr(feature = "libfuzzer", no_main)]

#[macro_use]
#[path = "../replay.rs"]
mod replay;

#[path = "../../common/mod.rs"]
mod common;

use arbitrary::Unstructured;
use common::images::{self, Answers, CHAINS, HEADER, Log, OBSERVED, Origin, seal};
use fastrand::Rng;
use std::sync::LazyLock;
use uhmm::Random;
use uhmm::raw::*;

/// Enough to fill a decoder's lag and to find an event.
const STEPS: usize = 24;

/// A valid image, and input for it.
struct Case {
    image: Vec<u32>,
    log: Log,
}

static CASES: LazyLock<Vec<Case>> = LazyLock::new(|| {
    let (mut rng, mut cases) = (Rng::with_seed(1), Vec::new());
    for (chains, observed) in
        CHAINS.into_iter().flat_map(|chains| OBSERVED.map(|own| (chains, own)))
    {
        let origin = Origin::new(&mut rng, observed, chains);
        for image in [origin.image(), origin.fixed_image()] {
            let mut log = Log::new(&mut rng, &origin, STEPS);
            // Readings far from any state, late enough that the others are taken first.
            for (step, (wild, fixed)) in
                (STEPS - 6..).zip([(1e15, i32::MAX), (f32::MIN, -1_000_000), (900.0, 1 << 19)])
            {
                let feature = rng.usize(..log.readings[step].len());
                (log.readings[step][feature], log.fixed_readings[step][feature]) = (wild, fixed);
            }
            cases.push(Case { image, log });
        }
    }
    cases
});

/// Numbers at the edge of what a step can take.
const FLOATS: [f32; 14] = [
    0.0,
    -0.0,
    1.0,
    -1.0,
    1e-45,
    1e-38,
    1e-10,
    -21.0,
    -104.0,
    1e19,
    f32::MAX,
    f32::MIN,
    f32::INFINITY,
    f32::NEG_INFINITY,
];
const INTEGERS: [i32; 12] = [
    1,
    2,
    -1,
    255,
    256,
    1 << 15,
    1 << 16,
    (1 << 28) - 1,
    -104 << 16,
    -4096 << 16 | 1 << 15,
    i32::MAX,
    -i32::MAX,
];

/// Changes one word. Each section is as likely as any other, however short.
fn damage(image: &mut [u32], valid: &[u32], input: &mut Unstructured) -> arbitrary::Result<()> {
    let lengths = Vec::from_iter(
        [HEADER as u32]
            .iter()
            .chain(&valid[4..HEADER])
            .map(|&len| len as usize)
            .filter(|&len| len > 0),
    );
    let section = input.choose_index(lengths.len())?;
    let place = lengths[..section].iter().sum::<usize>() + input.choose_index(lengths[section])?;
    let old = image[place];
    image[place] = match input.choose_index(7)? {
        0 => old ^ 1 << input.choose_index(32)?,
        1 => old.wrapping_add(
            input.int_in_range(-2..=2_i32)?.cast_unsigned() << (8 * input.choose_index(4)?),
        ),
        2 | 3 => input.choose(&FLOATS)?.to_bits(),
        4 => input.choose(&INTEGERS)?.cast_unsigned(),
        5 => *input.choose(image)?,
        _ => input.arbitrary()?,
    };
    Ok(())
}

fn check<S: Score>(image: &Image<S>, answers: Answers<S>) {
    let (states, models) =
        (image.chains().next().unwrap().states(), image.census().models as usize);
    let Answers { beliefs, decisions, pick, events } = &answers;
    assert!(
        beliefs.iter().flatten().flatten().all(|share| share.is_valid() && *share >= S::ZERO),
        "{beliefs:?}"
    );
    assert!(
        decisions.len() == STEPS
            && decisions.iter().flatten().all(|own| usize::from(own.state) < states),
        "{decisions:?}"
    );
    assert!(
        pick.iter()
            .all(|own| own.index < models && !own.log_likelihood.is_nan() && !own.margin.is_nan()),
        "{pick:?}"
    );
    assert!(
        events.iter().flatten().all(|own| own.index < models - 1 && !own.score.is_nan()),
        "{events:?}"
    );
}

/// Runs an image in code for any chain, and in that for its family, unless it has another kind of emission.
macro_rules! run_as {
    ($image:ident, $emission:ty, $inputs:expr) => {
        if let Ok(program) = $image.program::<$emission>() {
            check(&$image, images::run(&|_| program, &$inputs));
            check(
                &$image,
                images::run(
                    &|job| Program::<_, $emission, _>::trusted(&$image, $image.family(job)),
                    &$inputs,
                ),
            );
        }
    };
}

/// C reads an update's tables with no bounds, just as these read them with bounds.
fn check_reads<'a, E: Replaceable<'a, S>, S: Arithmetic>(words: &'a [u32], valid: &'a [u32]) {
    let Some(old) = Image::<S>::check(valid).ok().filter(|own| own.models::<E>().is_ok()) else {
        return;
    };
    let Ok(new) = check_update::<E, S>(words, Sealed::trusted(valid)) else { return };
    for job in [Job::Filter, Job::Decoder, Job::Bank, Job::Spotter] {
        for family in [old.family(job), Family::Any] {
            let needs = |image| {
                let program = Program::<_, E, S>::trusted(image, family);
                let model = program.model(job).unwrap();
                (
                    model.states(),
                    model.emission().needs(),
                    program.census(),
                    program.settings().unwrap().lag,
                )
            };
            assert_eq!(needs(new), needs(Sealed::trusted(valid)));
        }
    }
}

fn run(input: &[u8]) {
    let input = &mut Unstructured::new(input);
    let Case { image: valid, log } = input.choose(&CASES).unwrap();
    let mut words = valid.clone();
    // Most changes are refused, so most inputs make only one.
    for _ in 0..*input.choose(&[1, 1, 1, 2, 2, 3, 6]).unwrap() {
        damage(&mut words, valid, input).unwrap();
    }
    seal(&mut words);
    check_reads::<Symbols, f32>(&words, valid);
    check_reads::<Quantised, f32>(&words, valid);
    check_reads::<ClassifierView<i8>, f32>(&words, valid);
    check_reads::<GaussianView, f32>(&words, valid);
    check_reads::<StoredParts, f32>(&words, valid);
    check_reads::<Symbols<i32>, i32>(&words, valid);
    check_reads::<Quantised<FixedCodebook>, i32>(&words, valid);
    check_reads::<FixedColumns, i32>(&words, valid);
    if let Ok(image) = Image::<f32>::check(&words) {
        run_as!(image, Symbols, log.symbols());
        run_as!(image, Quantised, log.readings());
        run_as!(image, ClassifierView<i8>, log.outputs());
        run_as!(image, GaussianView, log.some_readings());
        run_as!(image, StoredParts, log.some_readings());
        let mut reading = log.readings[0];
        if image.sample(0, 0, &mut Random::new(1), &mut reading).is_ok() {
            assert!(!reading.iter().any(|value| value.is_nan()), "{reading:?}");
        }
    }
    if let Ok(image) = Image::<i32>::check(&words) {
        run_as!(image, Symbols<i32>, log.symbols());
        run_as!(image, Quantised<FixedCodebook>, log.fixed_readings());
        run_as!(image, ClassifierView<i8, i32>, log.outputs());
        run_as!(image, FixedColumns, log.fixed_readings());
    }
}

target!(run, recipes: [""]);
