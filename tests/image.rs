//! Images of each kind: what their streams say, and what their check refuses.

mod common;

use common::images::*;
use common::{work, worst};
use fastrand::Rng;
use uhmm::parts::{Part, Product};
use uhmm::raw::*;
use uhmm::{Classifier, Error, Random, Sensor};

const STEPS: usize = 150;

/// Each kind of image, with a log for it.
fn origins() -> impl Iterator<Item = (Chains, Origin, Log)> {
    let mut rng = Rng::with_seed(1);
    let kinds = CHAINS.into_iter().flat_map(|chains| OBSERVED.map(|observed| (chains, observed)));
    kinds.map(move |(chains, observed)| {
        let origin = Origin::new(&mut rng, observed, chains);
        let log = Log::new(&mut rng, &origin, STEPS);
        (chains, origin, log)
    })
}

/// The answers of streams that are given models, and know of no image.
fn direct<S: Arithmetic, E: Emission<S>>(
    models: &[Model<E, S>],
    inputs: &[E::Input<'_>],
) -> Answers<S> {
    const WORDS: usize = 2000;
    let (first, states, settings) = (&models[0], models[0].states(), settings::<S>());
    let [mut filter, mut decoder, mut bank, mut spotter] = [[0; WORDS]; 4];
    let mut filler = vec![0; sizes::filler_words(MODELS * states)];
    let mut filter = Filter::over(&mut filter, states, Room::Wide).unwrap();
    let mut decoder = Decoder::over(&mut decoder, states, LAG, Room::Wide).unwrap();
    let mut spotter = Spotter::over(&mut spotter, states, MODELS - 1).unwrap();
    let classes = Models::new(models[..MODELS - 1].iter().copied(), models[MODELS - 1]);
    let each = common::images::classes();
    let rules = Rules { price: settings.price, wait: settings.wait, classes: &each };
    let belief = |filter: &Filter<S>| {
        let mut belief = vec![S::ZERO; states];
        filter.view().belief(&first.chain(), &mut belief).map(|()| belief)
    };
    let (mut beliefs, mut decisions, mut events) = (Vec::new(), Vec::new(), Vec::new());
    for &input in inputs {
        beliefs.push(
            work(WORDS, |work| filter.push(first, input, work)).and_then(|()| belief(&filter)),
        );
        let pushed =
            work(WORDS, |work| decoder.push(first, input, work, |own| decisions.push(Ok(own))));
        decisions.extend(pushed.err().map(Err));
        let mut bank = Bank::over(&mut bank, Some(&mut filler), Room::Wide).unwrap();
        for model in models {
            let admitted = model.emission().admit(input).unwrap();
            work(WORDS, |work| bank.push(model, admitted, work)).unwrap();
        }
        bank.finish();
        events.extend(
            work(WORDS, |work| spotter.push(classes.clone(), rules, input, work)).transpose(),
        );
    }
    beliefs.push(
        work(WORDS, |work| filter.skip(&first.chain(), SKIPPED, work))
            .and_then(|()| belief(&filter)),
    );
    work(WORDS, |work| decoder.flush(&first.chain(), work, |own| decisions.push(Ok(own)))).unwrap();
    let judge = Judge { filler: &filler, thresholds: settings.thresholds };
    let pick = BankView::over(&bank, Room::Wide)
        .unwrap()
        .pick(models.iter().map(Model::chain), Some(judge));
    Answers { beliefs, decisions, pick, events }
}

/// Runs an image as exported source does: in code for its family, with only the sections that each job reads.
fn printed<S, E, const N: usize>(
    image: &Image<'static, S>,
    scorers: &'static [Scorer],
    inputs: &[E::Input<'_>],
) -> Answers<S>
where
    S: Arithmetic,
    E: Recorded<'static, Option<&'static [u32]>, &'static [Scorer], S>,
{
    let program = |job| {
        let family = image.family(job);
        let kept = |section| {
            if image.purpose(job, family).needs(section) { image.section(section) } else { &[] }
        };
        let printed: &Printed =
            Box::leak(Box::new(Printed { sections: Section::ALL.map(kept), scorers }));
        Program::<_, E, S, N>::trusted(printed, family)
    };
    run(&program, inputs)
}

/// Holds every way of running an image to the direct calls on some models, and gives those answers.
macro_rules! check {
    ($image:expr, $emission:ty, $models:expr, $inputs:expr) => {
        check!($image, $emission, $models, $inputs, &[])
    };
    ($image:expr, $emission:ty, $models:expr, $inputs:expr, $scorers:expr) => {{
        let (image, inputs) = (&$image, &$inputs);
        let expected = direct(&Vec::from_iter($models), inputs);
        assert_eq!(run(&|_| image.program::<$emission>().unwrap(), inputs), expected);
        assert_eq!(printed::<_, $emission, 0>(image, $scorers, inputs), expected);
        expected
    }};
}

fn checked<S: Score>(words: Vec<u32>) -> Image<'static, S> {
    Image::check(words.leak()).unwrap()
}

fn check_classifier<const N: usize>(
    image: Image<'static>,
    origin: &Origin,
    log: &Log,
) -> Answers<f32> {
    let classifier = Classifier::<N>::new(origin.priors[..].try_into().unwrap()).unwrap();
    let emission =
        Sensor::<N, [i8; N]>::emission(&classifier, origin.models[0].emission()).unwrap();
    check!(
        image,
        ClassifierView<i8>,
        origin.models.iter().map(|own| own.with(emission).unwrap()),
        log.outputs()
    )
}

fn check_floats(origin: &Origin, log: &Log) -> Answers<f32> {
    let (image, models) = (checked::<f32>(origin.image()), origin.models.iter());
    let products = models
        .clone()
        .zip(&origin.parts)
        .map(|(own, parts)| own.with(Product::<_>::new(own.states(), parts).view()).unwrap());
    match origin.observed {
        Observed::Symbols => check!(image, Symbols, models.copied(), log.symbols()),
        Observed::Codebook => {
            let models = models.map(|own| {
                own.with(Quantised::new(origin.codebook, own.emission()).unwrap()).unwrap()
            });
            check!(image, Quantised, models, log.readings())
        }
        Observed::Classifier if origin.priors.len() == 3 => {
            check_classifier::<3>(image, origin, log)
        }
        Observed::Classifier => check_classifier::<17>(image, origin, log),
        Observed::Gaussians => {
            let expected = check!(image, GaussianView, products, log.some_readings());
            // Each size takes long to compile, so one kind stands for all.
            if origin.priors.len() == 3 {
                assert_eq!(
                    printed::<_, GaussianView, 3>(&image, &[], &log.some_readings()),
                    expected
                );
            }
            expected
        }
        Observed::Parts => {
            use registry::{Categorical, FullMixture, Mixture, Poisson};
            const SCORERS: &[Scorer] = &[
                Categorical::score::<0>,
                Poisson::score::<0>,
                Mixture::score::<0>,
                FullMixture::score::<0>,
            ];
            check!(image, Readings<Stored<_, _>>, products, log.some_readings(), SCORERS)
        }
    }
}

/// Only an image can hold the other emissions in fixed point, so their direct calls take its models.
fn check_fixed(origin: &Origin, log: &Log) -> Answers<i32> {
    let image = checked::<i32>(origin.fixed_image());
    macro_rules! check_own {
        ($emission:ty, $inputs:expr) => {
            check!(image, $emission, image.models::<$emission>().unwrap(), $inputs)
        };
    }
    match origin.observed {
        Observed::Symbols => check!(image, Symbols<i32>, origin.fixed_models(), log.symbols()),
        Observed::Codebook => check_own!(Quantised<FixedCodebook>, log.fixed_readings()),
        Observed::Classifier => check_own!(ClassifierView<i8, i32>, log.outputs()),
        Observed::Gaussians | Observed::Parts => check_own!(FixedColumns, log.fixed_readings()),
    }
}

#[test]
fn an_image_gives_the_answers_of_the_direct_calls_and_fixed_point_is_near_them() {
    let mut events = 0;
    for (chains, origin, log) in origins() {
        println!("{chains:?}, {:?}", origin.observed);
        let (floats, fixed) = (check_floats(&origin, &log), check_fixed(&origin, &log));
        assert_eq!((floats.decisions.len(), fixed.decisions.len()), (STEPS, STEPS));
        events += floats.events.iter().flatten().count().min(fixed.events.iter().flatten().count());
        // Those parts have no fixed-point form, and a near tie may get another symbol.
        if matches!(origin.observed, Observed::Parts | Observed::Codebook) {
            continue;
        }
        for (floats, fixed) in floats.beliefs.iter().zip(&fixed.beliefs) {
            assert_eq!(floats.as_ref().err(), fixed.as_ref().err());
            let pairs = floats.iter().flatten().zip(fixed.iter().flatten());
            let error = worst(
                pairs.map(|(&own, &fixed)| (f64::from(own) - f64::from(fixed) / 65_536.0).abs()),
            );
            assert!(error < 2e-3, "{floats:?} and {fixed:?}");
        }
        assert_eq!(floats.pick.err(), fixed.pick.err());
        if let (Ok(floats), Ok(fixed)) = (floats.pick, fixed.pick) {
            assert!((floats.log_likelihood - fixed.log_likelihood).abs() < 0.001 * STEPS as f32);
        }
    }
    assert!(events > 100, "{events}");
}

#[test]
fn a_fixed_point_codebook_gives_the_same_symbols_but_for_near_ties() {
    for (_, origin, log) in origins().filter(|(_, origin, _)| origin.observed == Observed::Codebook)
    {
        let model = checked::<i32>(origin.fixed_image())
            .models::<Quantised<FixedCodebook>>()
            .unwrap()
            .next()
            .unwrap();
        let floats =
            log.readings().into_iter().map(|own| origin.codebook.nearest(own).unwrap().symbol);
        let fixed = log
            .fixed_readings()
            .into_iter()
            .map(|own| model.emission().codebook().nearest(own).unwrap().symbol);
        assert!(floats.zip(fixed).filter(|(own, other)| own != other).count() <= STEPS / 50);
    }
}

#[test]
fn an_image_knows_its_family_and_its_kind_of_emission() {
    for (chains, origin, _) in origins() {
        let image = checked::<f32>(origin.image());
        let families = match chains {
            Chains::Dense | Chains::Band => [Family::Mixing, Family::Any],
            Chains::Sparse => [Family::DenseWide, Family::Any],
            Chains::Cycle => [Family::Any, Family::Any],
            Chains::Linear => [Family::LeftToRight, Family::Any],
            Chains::Gestures => [Family::Any, Family::LeftToRight],
        };
        assert_eq!([image.family(Job::Filter), image.family(Job::Spotter)], families, "{chains:?}");
        let observed = origin.observed;
        let refusal = |holds: bool| (!holds).then_some(Error::Size);
        assert_eq!(image.program::<Symbols>().err(), refusal(observed == Observed::Symbols));
        assert_eq!(image.program::<Quantised>().err(), refusal(observed == Observed::Codebook));
        assert_eq!(
            image.program::<ClassifierView>().err(),
            refusal(observed == Observed::Classifier)
        );
        assert_eq!(image.program::<GaussianView>().err(), refusal(observed == Observed::Gaussians));
        assert_eq!(
            image.program::<StoredParts>().err(),
            refusal(matches!(observed, Observed::Gaussians | Observed::Parts))
        );
    }
}

#[test]
fn an_image_draws_the_readings_that_its_parts_do() {
    let origin = Origin::new(&mut Rng::with_seed(2), Observed::Parts, Chains::Dense);
    let image = checked::<f32>(origin.image());
    for (index, parts) in origin.parts.iter().enumerate() {
        let (mut drawn, mut expected, mut random) = ([0.0; 6], Vec::new(), Random::new(7));
        image.sample(index, 1, &mut Random::new(7), &mut drawn).unwrap();
        for part in parts {
            let mut own = vec![0.0; part.view().sizes().features.into()];
            part.sample(1, &mut random, &mut own).unwrap();
            expected.extend(own);
        }
        assert_eq!(drawn[..], expected);
    }
}

fn is_refused(words: &[u32]) -> bool {
    [Image::<f32>::check(words).err(), Image::<i32>::check(words).err()] == [Some(Error::Image); 2]
}

/// The small images, in both arithmetics.
fn small_images() -> impl Iterator<Item = Vec<u32>> {
    let small = origins().filter(|(chains, ..)| matches!(chains, Chains::Dense | Chains::Gestures));
    small.flat_map(|(_, origin, _)| [origin.image(), origin.fixed_image()])
}

#[test]
fn any_flipped_bit_is_refused() {
    for mut image in small_images() {
        assert!(!is_refused(&image));
        for bit in 0..32 * image.len() {
            image[bit / 32] ^= 1 << (bit % 32);
            assert!(is_refused(&image), "bit {bit}");
            image[bit / 32] ^= 1 << (bit % 32);
        }
    }
}

#[test]
fn any_other_length_is_refused_even_with_a_right_checksum() {
    for image in small_images() {
        for len in (0..image.len() + 3).filter(|&len| len != image.len()) {
            let mut other = image.clone();
            other.resize(len, 0);
            assert!(is_refused(&other), "{len} words");
            seal(&mut other);
            assert!(is_refused(&other), "{len} words");
        }
    }
}

#[test]
fn any_other_header_is_refused_even_with_a_right_checksum() {
    for image in small_images() {
        let sealed = |change: &dyn Fn(&mut [u32])| {
            let mut other = image.clone();
            change(&mut other);
            seal(&mut other);
            other
        };
        assert_eq!((sealed(&|_| {}), image[1]), (image.clone(), uhmm::LAYOUT.into()));
        assert_ne!(Image::<f32>::check(&image).is_ok(), Image::<i32>::check(&image).is_ok());
        for (word, step) in (0..HEADER).flat_map(|word| [1, -1, 1 << 16].map(|step| (word, step))) {
            assert!(
                is_refused(&sealed(&|own| own[word] = own[word].wrapping_add_signed(step))),
                "word {word}, by {step}"
            );
        }
        // The right length in all, with the boundary between two sections moved.
        for word in (4..HEADER - 1).filter(|&word| image[word] > 0) {
            assert!(
                is_refused(&sealed(
                    &|own| (own[word], own[word + 1]) = (own[word] - 1, own[word + 1] + 1)
                )),
                "word {word}"
            );
        }
    }
}

#[test]
fn thresholds_that_would_prune_a_winner_are_refused_even_with_a_right_checksum() {
    for chains in [Chains::Dense, Chains::Gestures] {
        let origin = Origin::new(&mut Rng::with_seed(3), Observed::Symbols, chains);
        for image in [origin.image(), origin.fixed_image()] {
            let lengths = &image[4..=4 + Section::Thresholds as usize];
            let end = HEADER + lengths.iter().sum::<u32>() as usize;
            assert!(!is_refused(&image));
            // The last model's stays, and then each source's threshold for each leader.
            for word in (end - 3 * (1 + 3)..end).filter(|&word| image[word] != 0) {
                let mut other = image.clone();
                other[word] = 0;
                seal(&mut other);
                assert!(is_refused(&other), "{chains:?}, word {word}");
            }
        }
    }
}

#[test]
fn the_thresholds_of_any_dense_chain_pass_the_check() {
    let mut rng = Rng::with_seed(4);
    for states in (1..=40).chain([100]) {
        let model = common::Spec::random(&mut rng, common::Kind::Dense, states, SYMBOLS).build();
        let mut words = vec![0; sizes::fixed_model_words(states, SYMBOLS)];
        fn passes<S: Score>(model: ModelView<S>) -> bool {
            let (chain, emission) = (model.chain(), Records::Symbols(model.emission()));
            let (models, mut image) = (&[Entry { chain, emission, tempering: &[] }], Vec::new());
            let (input, settings) = (Input::Symbols, Settings { lag: 1, ..Settings::default() });
            Contents { settings, ..Contents::new(input, models) }.write(&mut image);
            Image::<S>::check(&image).is_ok()
        }
        assert!(passes(model) && passes(model.to_fixed(&mut words).unwrap()), "{states} states");
    }
}
