//! The negative binomial likelihood that the count methods share.
