//! JSON: an object on each line, or one document that holds all the rows.

use crate::lines::{Line, Lines, MAX_DOCUMENT_BYTES};
use crate::pairs::Record;
use anyhow::{Context, Result, ensure};
use serde_json::{Deserializer, Value, value::RawValue};
use std::{collections::BTreeMap, io::Cursor};

pub const NO_ROWS: &str = "this JSON has no rows: an object on each line, a list of objects, or \
    Edge Impulse's \"sensors\" and \"values\"";

/// The members of an object, not yet parsed, since a tree of values takes many times a document's memory.
type Members<'a> = BTreeMap<String, &'a RawValue>;

/// Adds a value's numbers and texts. Those within others have names like `accel.x` and `accel.0`.
fn flatten(name: &str, value: &Value, record: &mut Record) {
    let mut inner = |own: &str, value| match name {
        "" => flatten(own, value, record),
        _ if name.len() > uhmm_trainer::MAX_LABEL_BYTES => {}
        _ => flatten(&format!("{name}.{own}"), value, record),
    };
    match value {
        Value::Object(members) => members.iter().for_each(|(own, value)| inner(own, value)),
        Value::Array(items) if name.is_empty() => {
            (1..).zip(items).for_each(|(at, item)| inner(&format!("column{at}"), item))
        }
        Value::Array(items) => {
            (0..).zip(items).for_each(|(at, item)| inner(&format!("{at}"), item))
        }
        Value::Null => record.push(Some(name), ""),
        Value::String(text) => record.push(Some(name), text.trim()),
        _ => record.push(Some(name), &value.to_string()),
    }
}

/// JSON with `null` for the numbers that it lacks, but which Python and `printf` write.
fn mended(text: &str) -> String {
    let mut is_quoted = false;
    let mend = |piece: &str| {
        let words = ["-Infinity", "Infinity", "NaN", "-nan", "nan", "-inf", "inf"];
        let words = if is_quoted { &[] } else { &words[..] };
        is_quoted ^= !piece.ends_with("\\\"");
        words.iter().fold(piece.to_owned(), |piece, word| piece.replace(word, "null"))
    };
    text.split_inclusive('"').map(mend).collect()
}

/// Where an object starts in a line, whether or not it is whole. A list must be all of its line.
pub fn json_start(line: &str) -> Option<usize> {
    let is_list = line.starts_with('[') && serde_json::from_str::<&RawValue>(line).is_ok();
    let object = || line.find('{').filter(|&start| line[start + 1..].trim_start().starts_with('"'));
    is_list.then_some(0).or_else(object)
}

impl Record {
    /// The object or the list that ends a line.
    pub fn of_json(line: &str) -> Option<Self> {
        let (prefix, text) = line.split_at(json_start(line)?);
        // A logger may put a message in single quotes, as Zigbee2MQTT does.
        let text = text.trim_end().trim_end_matches([',', '\'']);
        let parse = |text: &str| serde_json::from_str(text).ok();
        let mut record = Self { prefix: prefix.into(), fields: Vec::new() };
        flatten("", &parse(text).or_else(|| parse(&mended(text)))?, &mut record);
        // After a quote, this is a piece of an object that has lost its start.
        Some(record).filter(|_| !prefix.contains("\":"))
    }
}

fn members(value: &RawValue) -> Option<Members<'_>> {
    serde_json::from_str(value.get()).ok()
}

fn items(value: &RawValue) -> Option<Vec<&RawValue>> {
    serde_json::from_str(value.get()).ok()
}

/// Edge Impulse's `sensors` and `values`, as CSV.
fn edge_impulse(document: &RawValue) -> Option<String> {
    let top = members(document)?;
    let payload = top.get("payload").and_then(|payload| members(payload)).unwrap_or(top);
    let sensors: Vec<Value> = serde_json::from_str(payload.get("sensors")?.get()).ok()?;
    let name =
        |sensor: &Value| Some(format!("\"{}\"", sensor["name"].as_str()?.replace('"', "\"\"")));
    let mut text = sensors.iter().map(name).collect::<Option<Vec<_>>>()?.join(",");
    for row in items(payload.get("values")?)? {
        text.push('\n');
        text.extend(row.get().chars().filter(|&c| !"[] \t\n".contains(c)));
    }
    Some(text + "\n")
}

/// A list of objects, or of lists of them, with each object on a line.
fn objects(list: &RawValue) -> Option<String> {
    let rows = items(list)?.into_iter().flat_map(|item| items(item).unwrap_or(vec![item]));
    let line =
        |row: &RawValue| row.get().starts_with('{').then(|| row.get().replace('\n', " ") + "\n");
    rows.map(line).collect::<Option<String>>().filter(|text| !text.is_empty())
}

/// The rows of a document as lines. The only object of a file may have them in its longest list.
fn rows(document: &RawValue, is_alone: bool) -> Option<String> {
    let within = || members(document)?.into_values().filter_map(objects).max_by_key(String::len);
    edge_impulse(document).or_else(|| objects(document)).or_else(|| is_alone.then(within)?)
}

/// Whether a log's first line starts a document, and is not just a row.
fn is_document(lines: &mut Lines, live: bool) -> Result<bool> {
    const AHEAD: usize = 2 * MAX_DOCUMENT_BYTES;
    if !lines.look_ahead(1, AHEAD)? || !lines.ahead[0].text.trim_start().starts_with(['{', '[']) {
        return Ok(false);
    }
    let first = mended(&lines.ahead[0].text);
    Ok(match serde_json::from_str::<&RawValue>(&first) {
        Ok(value) => rows(value, !live && !lines.look_ahead(2, AHEAD)?).is_some(),
        // A torn line among JSON lines is unfinished too, but whole ones follow it.
        Err(error) if error.is_eof() => {
            let is_whole = |line: &Line| serde_json::from_str::<Members>(&line.text).is_ok();
            !lines.look_ahead(2, AHEAD)?
                || (first.trim_end().ends_with(['{', '[', ',']) && !is_whole(&lines.ahead[1]))
        }
        Err(_) => {
            json_start(first.trim_start_matches(['[', ' '])) == Some(0)
                && !live
                && !lines.look_ahead(2, AHEAD)?
        }
    })
}

/// Puts the rows of a JSON document in place of its lines. Any other log stays as it is.
pub fn open_document(lines: &mut Lines, live: bool) -> Result<()> {
    if !is_document(lines, live)? {
        return Ok(());
    }
    let (mut text, mut line) = (String::new(), Line::default());
    while lines.next(&mut line)? {
        text.extend([&line.text, "\n"]);
        ensure!(text.len() <= MAX_DOCUMENT_BYTES, "a JSON document may have at most 64 MiB");
    }
    let text = mended(&text);
    let values = Deserializer::from_str(&text).into_iter::<&RawValue>();
    let values = values.collect::<Result<Vec<_>, _>>().context("the JSON is damaged")?;
    let as_lines = |value: &&RawValue| {
        rows(value, values.len() == 1).unwrap_or_else(|| value.get().replace('\n', " ") + "\n")
    };
    let text = String::from_iter(values.iter().map(as_lines));
    *lines = Lines::new(Box::new(Cursor::new(text)));
    Ok(())
}
