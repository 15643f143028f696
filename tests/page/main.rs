//! The engine as the page calls it, without a browser.

mod choices;
mod typescript;
