//! The entry points, by the chapters of the driver API's manual.

mod context;
mod device;
mod launch;
mod memory;
mod module;
mod stream;
