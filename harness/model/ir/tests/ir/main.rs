mod errors;
mod layout;
mod meaning;
mod round_trip;
mod slice;
mod versions;

use warpcheck_ir as ir;

/// A module with at least one of every construct that the model holds.
const EVERYTHING: &str = include_str!("everything.ll");

fn try_read(text: &str) -> Result<ir::Module, ir::ParseError> {
    ir::parse(text).and_then(|module| ir::verify(&module).map(|()| module))
}

#[track_caller]
fn read(text: &str) -> ir::Module {
    try_read(text).unwrap_or_else(|error| panic!("{error} in:\n{text}"))
}

/// A function around `body`, which starts on line 2.
fn function(body: &str) -> String {
    format!(
        "define void @f(i32 %i, i64 %l, float %x, ptr %p, i1 %c, <2 x i8> %v) {{\n{body}\nret void\n}}"
    )
}
