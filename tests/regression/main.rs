//! The least-squares methods against their authors' packages and against R.

#[path = "../common/mod.rs"]
mod common;

mod bulk;
mod designs;
mod support;
mod tails;
mod toast;
