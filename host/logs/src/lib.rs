//! Reads logs as devices write them and people save them.
//!
//! Bytes become `lines`, and lines `cells`: by a delimiter, or by the `keys` of `pairs` or `json`. The `head` of a log
//! shows its `layout`, by which a [`Table`] tells rows from other lines and accounts for `damage`. A cell has a `form`,
//! and may be a `number` or a `stamp`. [`Rows`] gives observations one at a time. A `survey` of the first rows finds the
//! `clock`, and so the [`Timeline`] along which a [`Log`] holds them all as a data set. A [`Frame`] in memory
//! joins this at its cells, or is read `columnwise`. Nothing here prints: what the user should know goes to a [`Listener`].

// Each imports only from those before it.
mod names;

mod damage;

mod number;

mod stamp;

mod form;

mod lines;

mod pairs;

mod json;

mod keys;

mod cells;

mod frame;

mod head;

mod layout;

mod table;

mod rows;

mod columnwise;

mod survey;

mod clock;

mod counters;

mod changes;

mod jumps;

mod mixed;

mod timeline;

mod arrange;

mod log;

mod columns;

mod recording;

mod read;

pub use damage::Listener;
pub use frame::{Frame, Series, Values};
pub use lines::utf8;
pub use log::{Log, Places};
pub use names::split_list;
pub use number::{Mark, parse_number};
pub use read::Training;
pub use recording::{Input, Recording};
pub use rows::{Columns, Observed, Rows};
pub use table::{Source, Table};
pub use timeline::Timeline;
