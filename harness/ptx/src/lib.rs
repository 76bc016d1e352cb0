//! PTX syntax: parser and printer.
