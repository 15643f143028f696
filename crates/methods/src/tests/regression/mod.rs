//! The least-squares methods against their authors' packages and against R.

mod bulk;
mod cedar;
mod cssam;
mod designs;
mod hire;
mod lrcde;
mod support;
mod tails;
mod tca;
mod toast;
mod unico;
