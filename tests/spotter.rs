//! The spotter and the filler, against every path through every stretch of input.

mod common;

use common::paths::{STATES, SYMBOLS, Small, any_symbols, paths, small, with_any_end};
use common::{Kind, Spec, normalised};
use fastrand::Rng;
use uhmm::raw::{
    ClassRules, Emission, Filler, FillerView, Models, Rules, Scores, Spotter, Work, sizes,
};
use uhmm::{Event, MISSING, Tables};

const CLASSES: usize = 2;
const ROUNDING: f64 = 1e-4;

/// Classes, and then the background.
fn models(rng: &mut Rng, kind: Option<Kind>) -> Vec<Small> {
    let mut class = |_| match kind {
        Some(kind) => with_any_end(rng, kind),
        None => {
            let mut spec = Spec::random(rng, Kind::LeftToRight, STATES, SYMBOLS);
            spec.transition[..STATES].copy_from_slice(&normalised([rng.f64() + 0.1, 0.5, 0.0]));
            spec.emission = (0..STATES)
                .flat_map(|_| normalised([0; SYMBOLS].map(|_| 0.01 + rng.f64().powi(4))))
                .collect();
            small(&spec).with_end(&[0.0, 0.0, 1.0]).unwrap()
        }
    };
    let classes = Vec::from_iter((0..CLASSES).map(&mut class));
    [classes, vec![small(&Spec::random(rng, Kind::Dense, STATES, SYMBOLS))]].concat()
}

/// Each event, with the number of inputs that had come when it was reported.
fn spot<const N: usize>(models: &[Small], rules: Rules, symbols: &[u8]) -> Vec<(Event, usize)> {
    let (mut words, mut events) = ([0; sizes::spotter_words(STATES, CLASSES)], Vec::new());
    let mut spotter = Spotter::over(&mut words, STATES, CLASSES).unwrap();
    let models = Models::new(models[..CLASSES].iter().map(Small::view), models[CLASSES].view());
    for (t, &symbol) in symbols.iter().enumerate() {
        let mut work = [f32::NAN; sizes::spotter_work_words(STATES)];
        let event = spotter.push(models.clone(), rules, symbol, Work::<N>::new(&mut work));
        events.extend(event.unwrap().map(|event| (event, t + 1)));
    }
    events.extend(spotter.flush(CLASSES).map(|event| (event, symbols.len())));
    events
}

/// What the background gives each input: at each, it stays in a state or moves on from its best.
fn background(hmm: &Small, symbols: &[u8]) -> Vec<f64> {
    let (Tables { transition, emission, .. }, mut scores, mut leader) =
        (hmm.logarithms(), [0.0; STATES], 0);
    let step = |&symbol: &u8| {
        for (k, score) in scores.iter_mut().enumerate() {
            let log = emission[k].get(usize::from(symbol)).map_or(0.0, |&log| f64::from(log));
            *score =
                log + f64::max(*score + f64::from(transition[k][k]), transition[leader][k].into());
        }
        let top = scores.into_iter().fold(f64::MIN, f64::max);
        leader = scores.iter().position(|&score| score == top).unwrap();
        scores = scores.map(|score| score - top);
        top
    };
    symbols.iter().map(step).collect()
}

/// What the filler gives each input: what the background does, or more if it rests in a state of a class.
fn filler(models: &[Small], rules: &[ClassRules<f32>], symbols: &[u8]) -> Vec<f64> {
    let rest = background(&models[CLASSES], symbols);
    let each = models.iter().zip(rules).filter(|(_, own)| own.switch > 0.0);
    let states = Vec::from_iter(
        each.flat_map(|(hmm, own)| hmm.logarithms().emission.map(|logs| (logs, own.switch))),
    );
    let mut scores = vec![f64::MIN; states.len()];
    let step = |(&symbol, rest): (&u8, f64)| {
        for (score, &(logs, switch)) in scores.iter_mut().zip(&states) {
            let log = logs.get(usize::from(symbol)).map_or(0.0, |&log| f64::from(log));
            *score = score.max(-f64::from(switch)) + log;
        }
        let top = scores.iter().copied().fold(rest, f64::max);
        scores.iter_mut().for_each(|score| *score -= top);
        top
    };
    symbols.iter().zip(rest).map(step).collect()
}

/// Each class's score on each stretch.
fn stretches(
    models: &[Small],
    rules: &[ClassRules<f32>],
    symbols: &[u8],
) -> Vec<(usize, usize, usize, f64)> {
    let (rest, len) = (filler(models, rules, symbols), symbols.len());
    let all = (0..CLASSES).flat_map(|class| {
        (0..len).flat_map(move |start| (start + 1..=len).map(move |end| (class, start, end)))
    });
    let score = |(class, start, end): (usize, usize, usize)| {
        let best = paths(&models[class], &symbols[start..end])
            .iter()
            .map(|path| path.1)
            .fold(0.0, f64::max);
        (class, start, end, best.ln() - rest[start..end].iter().sum::<f64>())
    };
    all.map(score).collect()
}

#[test]
fn the_first_event_is_the_best_stretch_of_those_that_overlap_it() {
    let (mut rng, mut found) = (Rng::with_seed(1), 0);
    for kind in [None, Some(Kind::Dense), Some(Kind::Sparse), Some(Kind::Cycle), None]
        .into_iter()
        .cycle()
        .take(600)
    {
        let (models, symbols) = (models(&mut rng, kind), any_symbols(&mut rng, 8));
        let rules = Rules {
            price: 0.5 + 2.0 * rng.f32(),
            wait: rng.u32(1..5),
            classes: &[(); CLASSES].map(|()| ClassRules {
                shortest: 1,
                longest: 8,
                share: 1.0,
                switch: [0.0, 0.5, 2.0][rng.usize(..3)],
            }),
        };
        let (events, all) =
            (spot::<0>(&models, rules, &symbols), stretches(&models, rules.classes, &symbols));
        let score_of = |event: &Event| {
            let key = (event.index, event.start as usize, event.end as usize);
            all.iter().find(|own| (own.0, own.1, own.2) == key).unwrap().3
        };
        for ((before, _), (event, _)) in events.iter().zip(events.iter().skip(1)) {
            // Its path may also have the last quarter of an event that it follows at once.
            let shared =
                if before.end == event.start { (before.end - before.start) / 4 } else { 0 };
            let scores = (event.start - shared..=event.start)
                .map(|start| score_of(&Event { start, ..*event }));
            assert!(f64::from(event.score) < scores.fold(f64::MIN, f64::max) + ROUNDING);
        }
        let Some((first, decided)) = events.first() else {
            assert!(all.iter().all(|own| own.3 < f64::from(rules.price) + ROUNDING));
            continue;
        };
        found += 1;
        assert!((f64::from(first.score) - score_of(first)).abs() < ROUNDING);
        let (start, end) = (first.start as usize, first.end as usize);
        for rival in all.iter().filter(|own| own.1 < end && own.2 > start && own.2 <= *decided) {
            // One that ends later may lose to this event and another that follows it.
            let follower =
                all.iter().filter(|own| own.1 >= end && own.2 == rival.2).map(|own| own.3);
            assert!(
                rival.3 < follower.fold(score_of(first), f64::max) + ROUNDING,
                "{first:?} {rival:?}"
            );
        }
    }
    assert!((100..290).contains(&found), "{found}");
}

#[test]
fn events_keep_their_rules_and_the_short_form_gives_the_same() {
    let (mut rng, mut found) = (Rng::with_seed(2), 0);
    for kind in [None, None, Some(Kind::Sticky), Some(Kind::Sparse)].into_iter().cycle().take(200) {
        let (models, symbols) = (models(&mut rng, kind), any_symbols(&mut rng, 2000));
        let lengths = [(); CLASSES]
            .map(|()| rng.u32(1..6))
            .map(|shortest| [shortest, shortest + rng.u32(0..9)]);
        let classes = lengths.map(|[shortest, longest]| ClassRules {
            shortest,
            longest,
            share: [0.5, 1.0][rng.usize(..2)],
            switch: [0.0, 3.0][rng.usize(..2)],
        });

        let rules = Rules { price: 0.1 + 3.0 * rng.f32(), wait: rng.u32(0..6), classes: &classes };
        let (events, mut free) = (spot::<0>(&models, rules, &symbols), 0);
        for &(Event { index, start, end, score }, decided) in &events {
            let [shortest, longest] = lengths[index].map(u64::from);
            assert!(
                start >= free
                    && score > rules.price * classes[index].share
                    && (shortest..=longest).contains(&(end - start))
            );
            assert!((end..=end + 13).contains(&(decided as u64)));
            free = end;
        }
        found += events.len();
        if kind.is_none() {
            assert!(models[..CLASSES].iter().all(|hmm| hmm.view().chain().is_linear()));
            assert_eq!(spot::<STATES>(&models, rules, &symbols), events);
        }
    }
    assert!(found > 5000, "{found}");
}

#[test]
fn the_filler_finds_its_best_path_from_probabilities_and_from_scores() {
    let mut rng = Rng::with_seed(3);
    for _ in 0..40 {
        let sharp = |rng: &mut Rng| normalised([0; SYMBOLS].map(|_| 10_f64.powf(-9.0 * rng.f64())));
        let mut spec = Spec::random(&mut rng, Kind::Dense, STATES, SYMBOLS);
        spec.emission = (0..STATES).flat_map(|_| sharp(&mut rng)).collect();
        let (hmm, symbols) = (small(&spec), any_symbols(&mut rng, 7));
        let row = |x: u8| {
            hmm.logarithms()
                .emission
                .map(|logs| if x == MISSING { 0.0 } else { logs[usize::from(x)] })
        };
        let score = |(path, _): &(Vec<u8>, f64)| {
            let emitted: f32 =
                path.iter().zip(&symbols).map(|(&k, &x)| row(x)[usize::from(k)]).sum();
            emitted - 20.0 * path.windows(2).filter(|pair| pair[0] != pair[1]).count() as f32
        };
        let best = paths(&hmm, &symbols).iter().map(score).fold(f32::MIN, f32::max);

        let [mut first, mut second] = [[0; sizes::filler_words(STATES)]; 2];
        for &x in &symbols {
            fill(&mut first, hmm.view().emission(), x);
            fill(&mut second, Scores { states: STATES }, &row(x));
        }
        let scores = [first, second].map(|words| FillerView::<f32>::over(&words).unwrap().score());
        assert!(scores.iter().all(|score| (score - best).abs() < 1e-3), "{scores:?} for {best}");
    }
}

/// One step of a filler over a single model.
fn fill<E: Emission>(words: &mut [u32], emission: E, input: E::Input<'_>) {
    let (mut filler, mut row) = (Filler::over(words).unwrap(), [f32::NAN; STATES]);
    let evidence = emission.evidence::<0>(emission.admit(input).unwrap(), &mut row).unwrap();
    filler.see(evidence);
    filler.finish(evidence.missing);
}
