//! Reading logs as devices write them and people save them.
//!
//! Bytes become `lines`, and lines `cells`. The `head` of a log shows its `layout`, by which a `table`
//! tells rows from other lines and accounts for `damage`. A cell has a `form`, and may be a `number`
//! or one of some `labels`. `rows` gives observations one at a time, and a `log` holds them all.

mod cells;
mod damage;
mod form;
mod head;
mod labels;
mod layout;
mod lines;
mod log;
mod names;
mod number;
mod rows;
mod table;

pub use self::{cells::Cells, lines::utf8, log::Log, log::Sequence, table::Source, table::Table};
pub use form::{Form, is_gap_in_numbers, stamp};
pub use labels::{Labels, MAX_LABEL_BYTES};
pub use names::{folded, is_clock_name, rejoin, same_name, split_list};
pub use number::{Mark, Numbers, split_unit};
pub use rows::{Columns, Observed, Rows};
