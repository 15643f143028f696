//! An outcome weighed up: agreement between methods, pathways and checks on chance.
