//! Checks of a method on the user's own data.
