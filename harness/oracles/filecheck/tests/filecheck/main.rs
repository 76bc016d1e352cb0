//! Tests of the matcher and the command.

mod calls;
mod diagnostics;
mod differential;
mod statuses;
