//! Objective-C: unlike C, nothing is respelled. A method's name holds its class: `-[Foo bar:]`.

use gimli::DwLang;

use super::{PLAIN, Rules};

pub const CODES: &[DwLang] = &[gimli::DW_LANG_ObjC];

pub const RULES: Rules = PLAIN;
