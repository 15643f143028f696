//! Single-cell references, streamed.
