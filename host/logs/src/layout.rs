//! Choosing a log's delimiter and the names of its fields.

use crate::cells::{Cells, NO_DELIMITER, Splitter};
use crate::form::{Form, is_value, pair};
use crate::head::{Head, SEARCHED};
use crate::json::{NO_ROWS, open_document};
use crate::keys::{Keys, Syntax};
use crate::lines::{Lines, is_empty_row};
use crate::names::{first_missing, has, is_clock_name, rejoin};
use anyhow::{Result, bail, ensure};
use uhmm_trainer::text::some_of;

const POSITIONS: &str = "there is no header, so columns are named by position. See --columns";
const COMMAS: &str = "reading each line as one number. If it is two, name them with --columns";
const EXTRA: [&str; 2] =
    ["ignoring an unnamed last field", "taking the first field for row names, as R writes them"];
const DOUBT: &str = "the rows have one field more than the header: their first, as with R's row \
    names, or their last. Name every field with --columns. Or does a number have an unquoted decimal comma?";

#[derive(Default)]
pub struct Layout {
    pub splitter: Splitter,
    /// A name for each field. That of R's row names is empty.
    pub names: Vec<String>,
    /// The header's line, or 0 if there is none.
    pub header: u64,
    /// Whether the rows may leave off the last name.
    pub last_is_optional: bool,
    /// What the user should know of a reading that is likely but not certain.
    pub caution: &'static str,
}

/// What is known of a log before it is read.
#[derive(Clone, Copy)]
pub struct Ask<'a> {
    /// The columns that it must have.
    pub wanted: &'a [String],
    /// The user's names for the fields.
    pub given: &'a [String],
    /// Whether lines are yet to come.
    pub live: bool,
}

/// What makes one delimiter's layout better than another's. The first field counts most.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Rank {
    /// It has the wanted names.
    is_named: bool,
    has_rows: bool,
    /// Those names are plainly on the first line.
    is_top: bool,
    /// It has one name over decimal commas.
    has_commas: bool,
    /// It has a header over values.
    is_headed: bool,
    weight: isize,
    has_header: bool,
    columns: usize,
}

/// Gives an empty name to a field that the header lacks. A wrong guess at which it is would move every
/// column, so the file must show it.
fn place_extra(head: &Head, header: usize, wanted: &[String], layout: &mut Layout) -> Result<()> {
    let (all, name) = (layout.names.len(), &layout.names[0]);
    let wider = Vec::from_iter(head.under(header).filter(|&at| head.cells[at].count == all + 1));
    if 2 * wider.len() <= head.under(header).count() {
        return Ok(());
    }
    let (line, row) = (&head.lines[wider[0]], &head.cells[wider[0]]);
    let mostly = |field: usize, test: fn(&str, &str) -> bool| {
        let holds = |at: &&[usize]| test(&head.cells[at[0]][field], &head.cells[at[1]][field]);
        5 * wider.windows(2).filter(holds).count() >= 4 * (wider.len().max(2) - 1)
    };
    let rises = |field| mostly(field, |a, b| (a.len(), a) <= (b.len(), b));
    let counts = mostly(0, |a, b| a.parse().is_ok_and(|a: u32| b.parse() == Ok(a as u64 + 1)));
    // R quotes its row names but not its numbers. Neither a date nor a sensor counts the rows.
    let (is_clock, text) = (is_clock_name(name), &line.text);
    let is_r = head.is_quoted(wider[0]) && (!is_clock || text.matches('"').count() <= 2 * all);
    let is_date = ["date", "time"].iter().any(|word| name.to_lowercase().contains(word));
    let is_other =
        (is_date && Form::of(&row[1]) == Form::Time) || (counts && !is_clock && has(wanted, name));
    let is_first = row[0].parse::<u64>().is_ok() && (is_r || is_other);
    // The first name is the first field's if both are a clock's, or neither is.
    let has_points = head.splitter.delimiter != b',' || text.contains('.');
    let is_last = wider.len() >= 20 && has_points && rises(0) == is_clock && !rises(1);
    // An empty last field is padding.
    let named = if is_first { head.cells[header].filled } else { all };
    let filled = wider.iter().filter(|&&at| head.cells[at].filled > named).count();
    if is_first || 5 * filled >= wider.len() {
        ensure!(filled > 0 && (is_first || is_last), "line {}: {DOUBT}", line.number);
        layout.caution = if is_first && is_r { "" } else { EXTRA[usize::from(is_first)] };
        layout.names.insert(if is_first { 0 } else { all }, String::new());
    }
    Ok(())
}

/// Lets the rows lack the header's last name, unless that is wanted or they may lack its first, a time.
fn leave_off_last(head: &Head, header: usize, wanted: &[String], layout: &mut Layout) {
    let first = |at: usize| head.cells[at][0].replace(',', ".").parse::<f64>().ok();
    let firsts = Vec::from_iter(head.under(header).filter_map(first));
    let falls = firsts.windows(2).filter(|pair| pair[1] < pair[0]).count();
    let lacks_time = is_clock_name(&layout.names[0]) && 10 * falls > firsts.len();
    let last = &layout.names[head.cells[header].filled - 1];
    layout.last_is_optional = !lacks_time && !has(wanted, last);
}

/// The layout by one delimiter, or what is in doubt about it. `lone` is the header of a log with one
/// column or no values.
fn guess(head: &Head, lone: &Result<Option<usize>>, ask: Ask) -> (Rank, Result<Layout>) {
    let (Ask { wanted, given, live }, last, is_whole) =
        (ask, head.lines.len() - 1, head.is_whole());
    let rows = head.rows(live).unwrap_or_default();
    let width = rows.iter().map(|&row| head.cells[row].filled).max().unwrap_or(is_whole.into());
    let own = Vec::from_iter((1..=width).map(|at| format!("column{at}")));
    let has_wanted = first_missing(wanted, &own).is_none();

    let named = head.header_by_name(if given.is_empty() { wanted } else { given });
    let renames = !given.is_empty() && named.is_none();
    let is_lone = named.is_none() && !renames && (is_whole || rows.is_empty() && !head.is_spaced());
    let by_shape = || rows.first().and_then(|_| head.header_by_shape(&rows));
    let header = if is_lone { *lone.as_ref().unwrap_or(&Some(0)) } else { named.or_else(by_shape) };
    let is_given = |at: &usize| head.cells[*at].filled == given.len();
    let (names, fitting) = match header {
        _ if renames => (given.to_vec(), (0..=last).filter(is_given).collect()),
        Some(at) => (head.names(at), head.under(at).collect()),
        None => (own.clone(), rows.clone()),
    };

    let weight: isize = rows.iter().map(|&row| head.weight(row)).sum();
    // Under one name, "1,5" is one number, unless a line of two names lies between.
    let unquoted = rows.iter().filter(|&&at| !head.is_quoted(at));
    let commas = unquoted.map(|&at| head.cells[at][0].matches(',').count()).max();
    let is_list = |at: usize| head.lines[at].text.contains('"') || !head.is_prose(at);
    let shares = |at: usize, delimiter: char| {
        let below = rows.iter().find(|&&row| row > at);
        head.cells[at].iter().any(|name| name.contains(delimiter))
            && below.is_some_and(|&row| head.lines[row].text.contains(delimiter))
    };
    let is_two = |at: usize| {
        (head.cells[at][0].contains(',') && is_list(at)) || shares(at, ';') || shares(at, '\t')
    };
    let is_name = |at| lone.is_ok() && !head.is_prose(at) && !(at..rows[0].max(at + 1)).any(is_two);
    let has_commas = is_lone && is_whole && commas == Some(1) && header.is_some_and(is_name);
    let is_borne_out =
        |at: usize| weight > 0 || (2 * fitting.len() + at >= last && head.cells[at].filled > 1);
    // "a;b, c" over "1,5;" is a padded table of semicolons, and not one of commas.
    let is_padding = |at: usize, delimiter: char| {
        let is_last = |&row: &usize| head.lines[row].text.ends_with(delimiter);
        // Under a title, the names are still to come.
        let end = rows.first().filter(|_| head.is_prose(at)).map_or(0, |&row| row).max(at + 1);
        (at..end).any(|at| shares(at, delimiter)) && rows.last().is_some_and(is_last)
    };
    let is_split = |at: usize| {
        head.lines[at].text.contains('"') || !(is_padding(at, ';') || is_padding(at, '\t'))
    };
    let is_headed =
        !is_whole && !head.is_spaced() && header.is_some_and(|at| is_borne_out(at) && is_split(at));
    let has_names = named.is_some() || wanted.is_empty() || (header.is_none() && has_wanted);
    let is_named = if renames { is_whole == (given.len() == 1) } else { has_names };
    let has_rows = is_whole || !fitting.is_empty() || (header == Some(last) && names.len() > 1);
    let is_top = named == Some(0) && !head.is_spaced() && names.len() > 1 && !head.is_prose(0);
    let (has_header, columns) = (header.is_some(), names.len());
    let rank =
        Rank { is_named, has_rows, is_top, has_commas, is_headed, weight, has_header, columns };

    let layout = || {
        // On a live pipe one row is enough, if it has names or can be nothing else.
        let is_bare =
            |cell: &str| is_value(cell) || !(head.is_spaced() || cell.contains([' ', ':']));
        let is_plain = renames && head.cells[last].iter().all(is_bare);
        let has_pairs = head.cells[last].iter().any(|cell| pair(cell).is_some());
        let is_sure = named.is_some() || (!has_pairs && (is_plain || rows.len() > 2));
        ensure!(!live || (is_named && is_sure && fitting.last() == Some(&last)));
        ensure!(!names.is_empty(), "a quote is not closed in the header");
        let fits = !renames || rows.is_empty() || width == names.len();
        ensure!(fits, "the rows have {width} fields, and --columns names {}", names.len());
        let mut layout = Layout { names, ..Layout::default() };
        let is_ended = |at: &&usize| head.lines[**at].text.trim_end().ends_with(';');
        let ended = fitting.iter().filter(is_ended).count();
        layout.splitter.keeps_semicolon = !live && 2 * ended <= fitting.len();
        layout.splitter.delimiter = head.splitter.delimiter;
        layout.header = header.map_or(0, |at| head.lines[at].number);
        match (header, lone) {
            _ if renames => {}
            (_, Err(doubt)) if is_lone && !is_headed && wanted.is_empty() => bail!("{doubt}"),
            (None, _) => layout.caution = POSITIONS,
            _ if has_commas => layout.caution = COMMAS,
            (Some(at), _) if head.leaves_off_last(at) => {
                leave_off_last(head, at, wanted, &mut layout)
            }
            (Some(at), _) => place_extra(head, at, wanted, &mut layout)?,
        }
        Ok(layout)
    };
    (rank, layout())
}

/// The layout of lines that name their own values.
fn keyed(keys: Keys, Ask { wanted, given, .. }: Ask) -> Result<Layout> {
    // One object is more likely a whole log, in a form that is not known.
    ensure!(keys.syntax == Syntax::Pairs || keys.rows.len() > 1 || !wanted.is_empty(), NO_ROWS);
    let mut layout = Layout { names: keys.names.clone(), ..Layout::default() };
    if first_missing(given, &keys.names).is_some() {
        let (own, named) = (keys.own, given.len());
        ensure!(own == named, "the rows have {own} fields, and --columns names {named}");
        layout.names.splice(..own, given.iter().cloned());
    }
    layout.splitter.keys = Some(keys);
    Ok(layout)
}

/// Whether the lines with `keys` are a log's rows, and not messages or notes in a `table`.
fn are_rows(keys: &Keys, heads: &[Head], table: &Result<Layout>) -> bool {
    let is_plain = |cells: &Cells| {
        let is_keyed = |cell: &str| pair(cell).is_some() || cell.contains(['=', '{']);
        2 * cells.iter().filter(|cell| is_value(cell)).count() >= cells.filled.max(1)
            && !cells.iter().any(is_keyed)
    };
    let below = keys.rows[0]..heads[0].lines.len();
    let is_plain_row =
        |at: &usize| !keys.rows.contains(at) && heads.iter().any(|head| is_plain(&head.cells[*at]));
    let plain_rows = (0..below.end).filter(is_plain_row).count();
    let named = keys.names[..keys.own].iter().filter(|name| !name.starts_with("column")).count();
    let has_header = table.as_ref().is_ok_and(|Layout { header, names, splitter, .. }| {
        *header > 0
            && !keys.rows.iter().any(|&at| heads[0].lines[at].number == *header)
            && names.len() >= 2 * named
            && b",;\t".contains(&splitter.delimiter)
    });
    5 * keys.rows.len() > below.len() && keys.rows.len() > plain_rows && !has_header
}

/// The layout that best explains the first lines. Of two delimiters that do as well, the later is taken.
fn choose(heads: &[Head], ask @ Ask { wanted, given, live }: Ask) -> Result<Layout> {
    let (lone, lines) = (heads[0].header_of_one_column(), &heads[0].lines);
    let best = heads.iter().map(|head| guess(head, &lone, ask)).max_by_key(|(rank, _)| *rank);
    let (rank, table) = best.expect("there are delimiters");
    // A banner has names too, so on a live pipe only the wanted ones will do.
    let sought = if given.is_empty() || live { wanted } else { &[] };
    let layout = match Keys::find(lines, sought) {
        Some(keys) if !rank.is_named && !sought.is_empty() => keyed(keys, ask)?,
        // Failing all else, any names tell the user which columns there are.
        keys => match keys.or_else(|| Keys::find(lines, &[]).filter(|_| !live && !rank.is_named)) {
            Some(keys) if are_rows(&keys, heads, &table) => keyed(keys, ask)?,
            _ => table?,
        },
    };
    let Layout { header, caution, .. } = layout;
    let missing = first_missing(&rejoin(wanted, &layout.names), &layout.names).cloned();
    let (Some(missing), names) = (missing, some_of(&layout.names)) else { return Ok(layout) };
    const NAME_THEM: &str = "Give the name of each field, in order, with --columns";
    ensure!(caution != POSITIONS, "there is no header to say which is {missing:?}. {NAME_THEM}");
    let place = if header > 0 { format!("line {header}: ") } else { String::new() };
    let advice = if names.contains('\u{FFFD}') { "Save it as UTF-8" } else { "See also --columns" };
    bail!("{place}there is no column {missing:?}. The columns are: {names}. {advice}")
}

/// Finds the layout by looking ahead: on a live pipe, no further than the first rows.
pub fn find(
    lines: &mut Lines,
    gaps: &[String],
    ask @ Ask { wanted, live, .. }: Ask,
) -> Result<Layout> {
    open_document(lines, live)?;
    let (mut heads, mut read) = (<[Head; 5]>::default(), 0);
    heads.iter_mut().for_each(|head| head.splitter.gaps = gaps.into());
    // The cells of very long lines take many times their memory.
    while heads[0].lines.len() < 2 * SEARCHED && lines.look_ahead(read + 1, 4 << 20)? {
        let (line, text) = (&lines.ahead[read], &lines.ahead[read].text);
        read += 1;
        // A header may stand behind a comment's mark, unless that is part of a name.
        let is_name = wanted.iter().any(|name| name.starts_with('#'));
        let is_more = |rest: &&str| rest.trim_matches(' ').starts_with(|c| !",;\t".contains(c));
        let text = text.strip_prefix('#').filter(|rest| is_more(rest) && !is_name).unwrap_or(text);
        if !is_empty_row(text) {
            for (head, delimiter) in heads.iter_mut().zip([NO_DELIMITER, b' ', b',', b';', b'\t']) {
                head.splitter.delimiter = delimiter;
                head.lines.push(line.clone());
                head.cells.push(head.splitter.cells(text));
            }
            if let Some(Ok(layout)) = live.then(|| choose(&heads, ask)) {
                return Ok(layout);
            }
        }
    }
    let (all, is_binary) = (&heads[0].lines, |c| c < '\t');
    let binary = all.iter().filter(|line| line.text.contains(is_binary)).count();
    ensure!(!all.is_empty(), "the file is empty");
    ensure!(2 * binary <= all.len(), "this is not a text file: save it as CSV, in UTF-8");
    choose(&heads, Ask { live: false, ..ask })
}
