//! Building models, in floating and in fixed point, and sampling from them.

use crate::call::{Call, Handle};
use crate::common::reference::Reference;
use crate::common::{KINDS, Spec};
use crate::draw::Draw;
use crate::sizes::{fixed_model_bytes, model_bytes};
use uhmm::ffi::{fixed::*, model::*, random::*, status::*};

pub struct Model {
    pub handle: Handle,
    pub fixed: bool,
    /// The probabilities that the library holds. Until there are any, a stand-in to draw input for.
    pub spec: Spec,
    /// How often they have changed.
    pub version: usize,
}

pub fn sum(row: &[f32]) -> f64 {
    row.iter().copied().map(f64::from).sum()
}

/// Notes what is wrong with a row of probabilities. Returns whether anything may be.
pub fn check_row(call: &Call, row: &[f32]) -> bool {
    let invalid = !row.iter().all(|entry| (0.0..=f32::MAX).contains(entry));
    let excess = (sum(row) - 1.0).abs();
    call.refuses(invalid, UHMM_ERROR_PROBABILITY);
    call.refuses(!invalid && excess > 0.010_002, UHMM_ERROR_ROW_SUM);
    call.may_refuse(!invalid && excess > 0.01, UHMM_ERROR_ROW_SUM);
    invalid || excess > 0.01
}

/// Each row, with its table and its place there.
pub fn rows(spec: &Spec) -> impl Iterator<Item = ((u32, usize), &[f32])> {
    let width = spec.states().max(1);
    [
        (UHMM_TABLE_START, spec.start.chunks(width)),
        (UHMM_TABLE_TRANSITION, spec.transition.chunks(width)),
        (UHMM_TABLE_EMISSION, spec.emission.chunks(spec.symbols.max(1))),
    ]
    .into_iter()
    .flat_map(|(table, rows)| rows.enumerate().map(move |(place, row)| ((table, place), row)))
}

fn any_spec(draw: &mut Draw) -> Spec {
    let (states, symbols) = (draw.size(257), draw.size(256));
    let mut spec = Spec::random(&mut draw.rng(), draw.among(&KINDS), states, symbols);
    if draw.one_in(8) {
        let (call, topology, mut seed) =
            (Call::new(draw), draw.below(3) as u32, u64::from(draw.byte()));
        call.refuses(!(1..=256).contains(&states) || symbols > 255, UHMM_ERROR_SIZE);
        call.refuses(topology > UHMM_LEFT_TO_RIGHT, UHMM_ERROR_SETTING);
        let [start, transition, emission] =
            [&mut spec.start, &mut spec.transition, &mut spec.emission]
                .map(|table| call.output(table));
        if call!(
            call,
            uhmm_random_tables(
                states,
                symbols,
                topology,
                call.value(&mut seed),
                start,
                transition,
                emission
            )
        ) {
            assert!(rows(&spec).all(|(_, row)| (sum(row) - 1.0).abs() < 1e-4));
            for (index, &entry) in spec.transition.iter().enumerate() {
                let ahead = (index % states).wrapping_sub(index / states);
                assert_eq!(entry > 0.0, topology == UHMM_DENSE || ahead <= 1);
            }
        }
    }
    if draw.one_in(4) {
        let tables = [
            (&mut spec.start, states),
            (&mut spec.transition, states),
            (&mut spec.emission, symbols),
        ];
        for (table, width) in tables {
            for _ in 0..draw.below(4).min(table.len()) {
                edit_row(draw, table, width);
            }
        }
    }
    spec
}

/// Gives one entry any value, and usually makes its row sum to about 1 again.
fn edit_row(draw: &mut Draw, table: &mut [f32], width: usize) {
    let first = draw.below(table.len() / width) * width;
    let row = &mut table[first..][..width];
    row[draw.below(width)] = draw.float();
    let (total, wanted) = (sum(row), draw.among(&[1.0, 1.0, 1.0, 0.99, 1.01, 0.989, 1.011]));
    if total.is_normal() {
        row.iter_mut().for_each(|entry| *entry = (f64::from(*entry) * wanted / total) as f32);
    }
}

impl Model {
    pub fn new(fixed: bool) -> Self {
        Self { handle: Handle::default(), fixed, spec: Spec::casino(), version: 0 }
    }

    pub fn states(&self) -> usize {
        self.spec.states()
    }

    /// The reference for rows of ln b(k, xₜ).
    pub fn reference(&self, scores: Vec<f64>) -> Reference {
        Reference { scores, ..Reference::new(&self.spec, &[0_u8; 0][..]) }
    }

    pub fn init(&mut self, draw: &mut Draw) {
        let spec = any_spec(draw);
        let (states, symbols, before) = (spec.states(), spec.symbols, self.handle.snapshot());
        let check = |call: &Call| {
            call.refuses(!(1..=256).contains(&states) || symbols > 255, UHMM_ERROR_SIZE);
            let faulty: Vec<_> = rows(&spec)
                .filter(|(_, row)| check_row(call, row))
                .map(|(place, _)| place)
                .collect();
            (faulty, [&spec.start, &spec.transition, &spec.emission].map(|table| call.input(table)))
        };

        let (call, mut place) = (Call::sound(), (0, 0));
        let (faulty, [start, transition, emission]) = check(&call);
        let valid = call!(
            call,
            uhmm_check_model(
                states,
                symbols,
                start,
                transition,
                emission,
                &mut place.0,
                &mut place.1
            )
        );
        assert!(
            faulty.contains(&place)
                || (place == (0, 0) && (valid || states % 257 == 0 || symbols > 255))
        );

        let call = Call::new(draw);
        let (_, [start, transition, emission]) = check(&call);
        let (model, storage) = (
            call.value(self.handle.pointer::<u8>()),
            call.buffer(model_bytes(states, symbols), true),
        );
        if !call!(
            call,
            uhmm_model_init(
                model,
                states,
                symbols,
                start,
                transition,
                emission,
                storage.pointer,
                storage.bytes
            )
        ) {
            return assert_eq!(self.handle.snapshot(), before);
        }
        assert!(valid);
        (self.handle.storage, self.spec) = (Some(storage), spec.clone());
        self.read_back();
        for ((_, given), (_, held)) in rows(&spec).zip(rows(&self.spec)) {
            let total = sum(given);
            for (&given, &held) in given.iter().zip(held) {
                let expected = f64::from(given) / total;
                assert!((f64::from(held) - expected).abs() <= 5e-7 * expected + 2e-45);
                assert_eq!(held == 0.0, given == 0.0);
            }
        }
    }

    /// Takes the probabilities from the library, after it has changed them. They must be a model.
    pub fn read_back(&mut self) {
        let (call, Spec { start, transition, emission, .. }) = (Call::sound(), &mut self.spec);
        let [start, transition, emission] =
            [start, transition, emission].map(|table| call.output(table));
        call!(
            call,
            uhmm_model_probabilities(call.handle(&self.handle), start, transition, emission)
        );
        for (_, row) in rows(&self.spec) {
            assert!(
                row.iter().all(|entry| (0.0..=1.0).contains(entry))
                    && (sum(row) - 1.0).abs() < 5e-7,
                "{row:?}"
            );
        }
        self.version += 1;
    }

    /// Makes this the fixed-point form of `from`.
    pub fn convert(&mut self, draw: &mut Draw, from: &Self) {
        let call = Call::new(draw);
        let storage = call.buffer(fixed_model_bytes(from.states(), from.spec.symbols), true);
        if call!(
            call,
            uhmm_fixed_model_init(
                call.value(self.handle.pointer::<u8>()),
                call.handle(&from.handle),
                storage.pointer,
                storage.bytes
            )
        ) {
            (self.handle.storage, self.spec) = (Some(storage), from.spec.clone());
            self.version += 1;
        }
    }

    pub fn sample(&self, draw: &mut Draw) {
        let (call, len, mut seed) = (Call::new(draw), draw.size(300), u64::from(draw.byte()));
        let (mut path, mut symbols) = (vec![0_u8; len], vec![0_u8; len]);
        if call!(
            call,
            uhmm_sample(
                call.handle(&self.handle),
                call.value(&mut seed),
                call.output(&mut path),
                call.output(&mut symbols),
                len
            )
        ) {
            assert!(
                symbols.iter().all(|&symbol| (symbol == UHMM_MISSING) == (self.spec.symbols == 0))
            );
            assert!(Reference::new(&self.spec, &symbols[..]).joint(&path).is_finite());
        }
    }
}
