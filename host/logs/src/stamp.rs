//! Dates and times of day.

pub const DAY: f64 = 86_400.0;
const MONTHS: &str =
    "january february march april may june july august september october november december";

/// A cell that has a date, a time of day, or both.
#[derive(Clone, Copy)]
pub struct Stamp<'a> {
    /// Its three numbers, in the cell's order.
    pub date: Option<[u16; 3]>,
    /// The word that is its time of day.
    pub time: Option<&'a str>,
    cell: &'a str,
}

/// The number of a month that is spelt out, or cut to three letters.
fn month(word: &str) -> Option<u16> {
    let is_named = |name: &str| [name, &name[..3]].iter().any(|own| own.eq_ignore_ascii_case(word));
    (1..).zip(MONTHS.split(' ')).find(|(_, name)| is_named(name)).map(|(number, _)| number)
}

/// The year, month and day of `Thu Mar 5 10:00:00 2026` or `5 March, 10:00`. A year that is left out is 0.
fn spelt_date(cell: &str) -> Option<[u16; 3]> {
    let words = cell.split([' ', ',']);
    let number = |digits: &[usize]| {
        words.clone().filter(|word| digits.contains(&word.len())).find_map(|word| word.parse().ok())
    };
    let month = words.clone().find_map(month)?;
    Some([number(&[4]).unwrap_or(0), month, number(&[1, 2])?])
}

/// The numbers of `2026-03-05`, `5.3.2026`, `26/3/5` or `05-Mar-26`.
fn date(word: &str) -> Option<[u16; 3]> {
    let mark = word.matches(['-', '/', '.']).next()?;
    let mut parts = word.split(mark);
    let (first, middle, last) = (parts.next()?, parts.next()?, parts.next()?);
    let (number, digits) = match middle.parse() {
        Ok(number) => (number, middle.len()),
        Err(_) => (month(middle)?, 2),
    };
    let is_date = match [first.len(), digits, last.len()] {
        [4 | 2, 1..=2, 1..=2] | [1..=2, 1..=2, 2 | 4] => true,
        // "2.8.1" is a version, or a torn number.
        [1, 1..=2, 1] => mark == "/",
        _ => false,
    };
    Some([first.parse().ok()?, number, last.parse().ok()?])
        .filter(|_| is_date && parts.next().is_none())
}

/// Whether a word starts as `9:05` or `9:5:0` does.
pub fn is_time(word: &str) -> bool {
    let rest = word.trim_start_matches(|c: char| c.is_ascii_digit()).as_bytes();
    rest.len() < word.len()
        && matches!(
            rest,
            [b':', b'0'..=b'5', b'0'..=b'9', ..] | [b':', b'0'..=b'9', b':', b'0'..=b'9', ..]
        )
}

impl<'a> Stamp<'a> {
    pub fn of(cell: &'a str) -> Option<Self> {
        let mut words = cell.trim_matches(['[', ']']).split([' ', 'T', '_']);
        let date = words.clone().next().and_then(date);
        // After a date, even `9:5` is a time.
        let is_short = |word: &str| {
            word.split_once(':').is_some_and(|(hour, minute)| {
                [hour, minute].iter().all(|part| part.parse::<u8>().is_ok())
            })
        };
        let time = words.find(|word| is_time(word) || (date.is_some() && is_short(word)));
        let date = date.or_else(|| time.and_then(|_| spelt_date(cell)));
        (date.is_some() || time.is_some()).then_some(Self { date, time, cell })
    }

    /// The seconds since midnight, less those of any offset from UTC.
    pub fn seconds(self) -> Option<f64> {
        let seconds = |time: &str| {
            let part = |(part, scale): (&str, f64)| Some(part.parse::<f64>().ok()? * scale);
            time.split(':').zip([3600.0, 60.0, 1.0]).map(part).sum::<Option<f64>>()
        };
        let word = self.time?.trim_end_matches(char::is_alphabetic);
        // A comma is the decimal mark, unless it follows one, as in Zephyr's `00:00:01.027,000`.
        let word = word.replace(',', if word.contains('.') { "" } else { "." });
        let (time, offset) = word.split_at(word.find(['+', '-']).unwrap_or(word.len()));
        let sign = if offset.starts_with('-') { -1.0 } else { 1.0 };
        let offset = offset.get(1..).filter(|offset| offset.contains(':')).and_then(seconds);
        let time = match ["AM", "PM"].iter().position(|half| self.cell.contains(half)) {
            Some(half) => seconds(time)? % (DAY / 2.0) + half as f64 * DAY / 2.0,
            None => seconds(time)?,
        };
        Some(time - sign * offset.unwrap_or(0.0))
    }
}

/// A date's count of days, as year-month-day, day-month-year and month-day-year would have it.
pub fn days(date: [u16; 3]) -> [f64; 3] {
    let [a, b, c] = date.map(i64::from);
    [(a, b, c), (c, b, a), (c, a, b)].map(|(year, month, day)| {
        // A year that starts in March has its leap day last.
        let (year, month) = (year - i64::from(month < 3), (month + 9) % 12);
        (year * 1461 / 4 + (153 * month + 2) / 5 + day) as f64
    })
}
