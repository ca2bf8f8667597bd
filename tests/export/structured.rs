// As structured.h, for exported Rust.

macro_rules! labelled {
    ($name:ident, $inputs:expr, $one:expr) => {{
        let (mut filter, mut decoder) = ($name::stream::Filter::new(), $name::stream::Decoder::new());
        let (mut beliefs, mut states) = (String::new(), String::new());
        let mut take = |decision: uhmm::Decision| {
            states += &format!(" {}", $name::STATE_NAMES[usize::from(decision.state)]).repeat($name::STRIDE);
        };
        for reading in &$inputs {
            filter.push(reading).unwrap();
            decoder.push(reading, &mut take).unwrap();
            let [belief, surprise] = [filter.belief()[0] as f32, filter.surprise() as f32].map(|own| (own / $one).to_bits());
            beliefs += &format!(" {} {belief:08x} {surprise:08x}", $name::STATE_NAMES[usize::from(filter.state())]);
        }
        decoder.flush(take);
        println!("{0} filter:{beliefs}\n{0} decoder:{states}", stringify!($name));
    }};
}

macro_rules! spotted {
    ($name:ident, $inputs:expr, $one:expr) => {{
        let mut spotter = $name::stream::Spotter::new();
        let mut events = Vec::from_iter($inputs.iter().filter_map(|reading| spotter.push(reading).unwrap()));
        events.extend(spotter.flush());
        let each = events.iter().map(|event| format!(" {}-{}", event.start, event.end));
        println!("{} events:{}", stringify!($name), String::from_iter(each));
    }};
}

macro_rules! watched {
    ($name:ident, $inputs:expr, $one:expr) => {{
        let mut monitor = $name::stream::Monitor::new();
        let each = $inputs.map(|reading| {
            let uhmm::Alarm { raised, score, cause } = monitor.push(&reading).unwrap();
            format!(" {:08x}{}", score.to_bits(), if raised { $name::FEATURE_NAMES[cause] } else { "" })
        });
        println!("{} alarms:{}", stringify!($name), each.concat());
    }};
}
