//! How a number is written: `%u`, `%d`, `%x` or `%X`, with `#` and a precision.

use crate::cursor::Cursor;
use crate::error::Parsed;
use crate::variables::Unresolved;
use num_bigint::{BigInt, Sign};
use std::fmt;

/// Padding is allocated, so it needs a limit.
const MAX_PRECISION: u32 = 1 << 20;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
enum Conversion {
    #[default]
    Unsigned,
    Signed,
    LowerHex,
    UpperHex,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Format {
    conversion: Conversion,
    /// The least number of digits.
    precision: u32,
    /// `0x` comes first.
    prefixed: bool,
}

/// A format as written. Without a conversion it yields to the format of the expression's variables.
#[derive(Clone, Copy, Default)]
pub(super) struct Specifier {
    conversion: Option<Conversion>,
    precision: u32,
    prefixed: bool,
}

impl Specifier {
    pub(super) fn parse(mut cursor: Cursor) -> Parsed<Specifier> {
        cursor.skip_blanks();
        cursor.trim_end();
        let start = cursor;
        if !cursor.eat("%") {
            return cursor.fail("expected a format such as `%x` before the comma");
        }
        let prefixed = cursor.eat("#");
        let precision = if cursor.eat(".") { cursor.decimal() } else { Some(0) };
        let Some(precision @ ..=MAX_PRECISION) = precision else {
            return start.fail(format!("expected a precision from 0 to {MAX_PRECISION} after `.`"));
        };
        let conversion = match cursor.rest {
            b"" => None,
            b"u" => Some(Conversion::Unsigned),
            b"d" => Some(Conversion::Signed),
            b"x" => Some(Conversion::LowerHex),
            b"X" => Some(Conversion::UpperHex),
            _ => return cursor.fail("the conversion must be `u`, `d`, `x` or `X`"),
        };
        if prefixed && !matches!(conversion, Some(Conversion::LowerHex | Conversion::UpperHex)) {
            return start.fail("`#` goes only with `x` and `X`");
        }
        Ok(Specifier { conversion, precision, prefixed })
    }

    pub(super) fn format(self) -> Option<Format> {
        self.conversion.map(|_| self.or_unsigned())
    }

    pub(super) fn or_unsigned(self) -> Format {
        Format {
            conversion: self.conversion.unwrap_or_default(),
            precision: self.precision,
            prefixed: self.prefixed,
        }
    }
}

impl Format {
    fn prefix(self) -> &'static str {
        if self.prefixed { "0x" } else { "" }
    }

    fn radix(self) -> u32 {
        match self.conversion {
            Conversion::Unsigned | Conversion::Signed => 10,
            Conversion::LowerHex | Conversion::UpperHex => 16,
        }
    }

    /// A regex for every number in this format.
    pub(crate) fn wildcard(self) -> String {
        let (sign, letters) = match self.conversion {
            Conversion::Unsigned => ("", ""),
            Conversion::Signed => ("-?", ""),
            Conversion::LowerHex => ("", "a-f"),
            Conversion::UpperHex => ("", "A-F"),
        };
        let prefix = self.prefix();
        match self.precision {
            0 => format!("{sign}{prefix}[0-9{letters}]+"),
            least => {
                format!("{sign}{prefix}([1-9{letters}][0-9{letters}]*)?[0-9{letters}]{{{least}}}")
            }
        }
    }

    pub(crate) fn write(self, value: &BigInt) -> Result<String, Unresolved> {
        let sign = match (value.sign(), self.conversion) {
            (Sign::Minus, Conversion::Signed) => "-",
            (Sign::Minus, _) => return Err(Unresolved::Negative(value.clone(), self)),
            _ => "",
        };
        let mut digits = value.magnitude().to_str_radix(self.radix());
        if self.conversion == Conversion::UpperHex {
            digits.make_ascii_uppercase();
        }
        let padding = "0".repeat((self.precision as usize).saturating_sub(digits.len()));
        Ok(format!("{sign}{}{padding}{digits}", self.prefix()))
    }

    /// The value of text that was matched as a number in this format.
    pub(crate) fn read(self, text: &[u8]) -> BigInt {
        let mut cursor = Cursor::new(text);
        let sign = if cursor.eat("-") { Sign::Minus } else { Sign::Plus };
        cursor.eat(self.prefix());
        BigInt::from_biguint(sign, cursor.digits(self.radix()).unwrap_or_default())
    }
}

impl fmt::Display for Format {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(if self.prefixed { "%#" } else { "%" })?;
        if self.precision > 0 {
            write!(f, ".{}", self.precision)?;
        }
        f.write_str(match self.conversion {
            Conversion::Unsigned => "u",
            Conversion::Signed => "d",
            Conversion::LowerHex => "x",
            Conversion::UpperHex => "X",
        })
    }
}
