use uhmm_trainer::{DataSet, decode, export, train};

fn main() -> anyhow::Result<()> {
    // A pump's current in amperes, and what it was doing.
    let current = [0.1, 0.2, 0.1, 0.3, 3.1, 2.9, 3.2, 3.0, 0.2, 0.1];
    let modes = ["off", "off", "off", "off", "run", "run", "run", "run", "off", "off"];
    let data = DataSet::new(&["current"], current.to_vec())?.with_labels("mode", modes)?;

    let trained = train(data, &train::Options::default(), &|_| {})?;
    trained.findings.iter().for_each(|finding| println!("{finding}"));

    let later = DataSet::new(&["current"], vec![0.2, 3.0, f32::NAN, 3.1])?;
    let pump = trained.model.one(None)?;
    let decoded = decode(pump, &later, decode::Options::default())?;
    let names = decoded.states.iter().map(|&state| pump.states[usize::from(state)].as_str());
    assert_eq!(Vec::from_iter(names), ["off", "run", "run", "run"]);

    let language = export::Language::C { name: "pump" };
    let header = export(&trained.model, language, export::Options::default())?;
    assert!(header.source.contains("pump_filter_push"));
    Ok(())
}
