// Prints what spotters.h prints, from exported Rust. cli/tests/export adds the models and `main`.

fn print_event(event: Option<uhmm::Event>, row: usize) {
    if let Some(uhmm::Event { index, start, end, score }) = event {
        print!(" {index} {start} {end} {row} {:08x};", score.to_bits());
    }
}

macro_rules! spotter {
    ($model:ident, $inputs:expr) => {
        let (mut spotter, mut bank) = ($model::stream::Spotter::new(), $model::stream::Bank::new());
        let (mut dear, inputs) = (spotter.clone(), $inputs);
        dear.set_price(1_000_000_000 as _);
        print!("{}:", stringify!($model));
        for (row, input) in inputs.into_iter().enumerate() {
            print_event(spotter.push(input).unwrap(), row);
            bank.push(input).unwrap();
            assert_eq!((dear.push(input), spotter.ignored()), (Ok(None), bank.ignored()));
        }
        print_event(spotter.flush(), inputs.len() - 1);
        let pick = bank.pick().unwrap();
        println!(" pick {} {:08x} {}", pick.index, pick.log_likelihood.to_bits(), u8::from(pick.fits));
    };
}
