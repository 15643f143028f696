//! The least-squares fit that the linear methods share.
