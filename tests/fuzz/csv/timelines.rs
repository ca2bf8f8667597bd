//! However a log's clock runs, each of its rows has one step, and every step is some row's.

use anyhow::Result;
use std::io::Cursor;
use uhmm_logs::{Columns, Log, Rows, Source, Timeline};

/// A log's rows, as they come or along its timeline.
fn read(file: &[u8], observed: &[String], is_timed: bool) -> Result<Log> {
    let columns = Columns { observed, ..Columns::default() };
    let input = Box::new(Cursor::new(file.to_vec()));
    let mut table = Source::default().read("log.csv", input, observed, false)?;
    let timeline =
        if is_timed { Timeline::find(&mut table, columns)? } else { Timeline::default() };
    let mut log = Log { is_decoded: true, ..Log::default() };
    log.append(Rows::new(table, columns, Vec::new())?, None, timeline).map(|()| log)
}

pub fn check_file(file: &[u8], wanted: &[String]) {
    if wanted.is_empty() {
        return;
    }
    let Ok(Log { data: plain, .. }) = read(file, &wanted[..1], false) else { return };
    let Log { data, mut order, .. } = read(file, &wanted[..1], true).unwrap();
    data.check().unwrap();
    if order.is_empty() {
        order.extend(0..data.rows());
    }
    let bits = |value: &f32| value.to_bits();
    assert!(order.iter().map(|&step| bits(&data.values[step])).eq(plain.values.iter().map(bits)));
    assert!(order.is_sorted_by(|a, b| a < b) || order.is_sorted_by(|a, b| a > b));
    order.sort();
    order.push(data.rows());
    for steps in order.windows(2).map(|pair| &data.values[pair[0]..pair[1]]) {
        assert!(steps.len() <= 1000 && steps.iter().all(|value| bits(value) == bits(&steps[0])));
    }
    assert_eq!(order[0], 0);
}

/// The first byte chooses the clock and the order, and each pair after it a reading and the time until the next.
pub fn check(recipe: &[u8]) {
    let Some((&form, recipe)) = recipe.split_first() else { return };
    let (mut rows, mut second) = (Vec::new(), 0);
    for pair in recipe.chunks_exact(2) {
        let (day, hour, minute) = (1 + second / 86_400, second / 3600 % 24, second / 60 % 60);
        let time = match form % 4 {
            0 => second.to_string(),
            1 => format!("2026-03-{day:02}T{hour:02}:{minute:02}:{:02}Z", second % 60),
            2 => format!("26/3/{day} {hour}:{minute}:{}", second % 60),
            _ => format!("{hour}:{minute:02}"),
        };
        rows.push(format!(
            "{},{time}\n",
            if pair[0] == 0 { "None".into() } else { pair[0].to_string() }
        ));
        second += u64::from(pair[1]).pow(3) / 1000;
    }
    if form & 4 != 0 {
        rows.reverse();
    }
    let name = if form & 8 == 0 { "time" } else { "last_changed" };
    check_file(format!("x,{name}\n{}", rows.concat()).as_bytes(), &["x".into()]);
}
