//! How far the methods' calls overlap.

use serde::Serialize;
use ts_rs::TS;

use super::calls::{Calls, members};
use crate::methods::Method;
use crate::order::Order;

/// A call is a rise or a fall of one gene in one cell type.
#[derive(Clone, Debug, PartialEq, Serialize, TS)]
pub struct MethodAgreement {
    pub methods: Vec<MethodCalls>,
    /// Each combination of methods that has calls to itself, largest first.
    pub intersections: Vec<Intersection>,
    /// Calls by any method.
    pub called: usize,
    /// The genes in a cell type that one method calls a rise and another a fall.
    pub opposed: usize,
    /// How many at least 1, 2, … methods call in the same direction, with fewer against.
    pub at_least: Vec<usize>,
    /// False for a test of all groups at once, whose calls have no direction.
    pub signed: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, TS)]
pub struct MethodCalls {
    pub method: Method,
    pub calls: usize,
    /// Those that no other method makes.
    pub alone: usize,
    /// Those that each method also makes.
    pub shared: Vec<usize>,
}

#[derive(Clone, Debug, PartialEq, Serialize, TS)]
pub struct Intersection {
    /// Exactly these make the calls.
    pub methods: Vec<Method>,
    pub calls: usize,
}

impl Calls<'_> {
    pub fn agreement(&self) -> MethodAgreement {
        let methods = self.fits.len();
        let (mut exactly, mut at_least, mut opposed) = (vec![0; 1 << methods], vec![0; methods], 0);
        for votes in self.votes.iter().filter(|votes| votes.callers() != 0) {
            [votes.rise, votes.fall].into_iter().for_each(|side| exactly[side as usize] += 1);
            at_least[..votes.support()].iter_mut().for_each(|count| *count += 1);
            opposed += usize::from(votes.rise != 0 && votes.fall != 0);
        }
        let mut found: Vec<(u32, usize)> =
            (0..).zip(exactly.clone()).filter(|&(callers, calls)| callers != 0 && calls > 0).collect();
        found.order_by_key(|&(_, calls)| std::cmp::Reverse(calls));

        let by_all = |bits: u32| -> usize {
            found.iter().filter(|(callers, _)| callers & bits == bits).map(|(_, calls)| calls).sum()
        };
        let of_method = |a: usize| MethodCalls {
            method: self.fits[a].method,
            calls: by_all(1 << a),
            alone: exactly[1 << a],
            shared: (0..methods).map(|b| by_all(1 << a | 1 << b)).collect(),
        };
        let intersection =
            |&(bits, calls): &(u32, usize)| Intersection { methods: self.methods(bits), calls };
        MethodAgreement {
            methods: (0..methods).map(of_method).collect(),
            intersections: found.iter().map(intersection).collect(),
            called: by_all(0),
            opposed,
            at_least,
            signed: self.signed,
        }
    }

    pub(super) fn methods(&self, bits: u32) -> Vec<Method> {
        members(bits).map(|method| self.fits[method].method).collect()
    }
}
