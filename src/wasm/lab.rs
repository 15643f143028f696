//! The Lab and the lessons.
