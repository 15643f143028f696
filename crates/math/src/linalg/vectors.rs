//! The widest vectors that this machine has, chosen when the program runs.
//!
//! A kernel is written once, generic over [`Simd`], and started by [`dispatch!`](crate::dispatch). Its wide
//! instructions exist only inside [`vectorised!`](crate::vectorised) and in what is inlined there, so helpers are
//! `#[inline(always)]` and closures are kept to an operation or two.

use std::ops::{Add, AddAssign, BitAnd, Div, Mul, MulAssign, Neg, Sub, SubAssign};

use fearless_simd::{Level, Select, SimdBase, SimdFloat, SimdMask};

use super::simd::Real;

/// Proof that the machine has some set of instructions.
pub trait Simd: fearless_simd::Simd {
    /// At least two 128-bit registers, so that one hides the other's latency.
    type Numbers: SimdFloat<Self, Element = f64>;
}

/// The most lanes of any [`Wide`].
pub const MOST_LANES: usize = 8;

#[cfg(target_arch = "x86_64")]
pub type Baseline = fearless_simd::Sse2;
#[cfg(target_arch = "aarch64")]
pub type Baseline = fearless_simd::Neon;
#[cfg(target_arch = "wasm32")]
pub type Baseline = fearless_simd::WasmSimd128;
#[cfg(not(any(target_arch = "x86_64", target_arch = "aarch64", target_arch = "wasm32")))]
pub type Baseline = fearless_simd::Fallback;

impl Simd for Baseline {
    type Numbers = fearless_simd::f64x4<Self>;
}

#[cfg(target_arch = "x86_64")]
impl Simd for fearless_simd::Avx2 {
    type Numbers = fearless_simd::f64x4<Self>;
}

#[cfg(target_arch = "x86_64")]
impl Simd for fearless_simd::Avx512 {
    type Numbers = fearless_simd::f64x8<Self>;
}

/// The sets of instructions that kernels are compiled for.
#[derive(Clone, Copy, Debug)]
pub enum Vectors {
    Baseline(Baseline),
    #[cfg(target_arch = "x86_64")]
    Avx2(fearless_simd::Avx2),
    #[cfg(target_arch = "x86_64")]
    Avx512(fearless_simd::Avx512),
}

impl Vectors {
    /// Those that this machine has, the widest first.
    #[inline]
    pub fn available() -> impl Iterator<Item = Self> {
        let level = Level::new();
        #[cfg(target_arch = "x86_64")]
        let all = [
            level.as_avx512().map(Self::Avx512),
            level.as_avx2().map(Self::Avx2),
            level.as_sse2().map(Self::Baseline),
        ];
        #[cfg(target_arch = "aarch64")]
        let all = [level.as_neon().map(Self::Baseline)];
        #[cfg(target_arch = "wasm32")]
        let all = [level.as_wasm_simd128().map(Self::Baseline)];
        #[cfg(not(any(target_arch = "x86_64", target_arch = "aarch64", target_arch = "wasm32")))]
        let all = [Some(level).map(|_| Self::Baseline(Baseline::new()))];
        all.into_iter().flatten()
    }

    #[inline]
    pub fn widest() -> Self {
        Self::available().next().expect("every machine has its baseline")
    }
}

/// Evaluates `$body` with `$simd` as the proof of `$vectors`, by default the widest, and with their instructions.
#[macro_export]
macro_rules! dispatch {
    ($simd:ident => $body:expr) => {
        $crate::dispatch!($crate::linalg::vectors::Vectors::widest(), $simd => $body)
    };
    ($vectors:expr, $simd:ident => $body:expr) => {
        match $vectors {
            $crate::linalg::vectors::Vectors::Baseline($simd) => $crate::vectorised!($simd, $body),
            #[cfg(target_arch = "x86_64")]
            $crate::linalg::vectors::Vectors::Avx2($simd) => $crate::vectorised!($simd, $body),
            #[cfg(target_arch = "x86_64")]
            $crate::linalg::vectors::Vectors::Avx512($simd) => $crate::vectorised!($simd, $body),
        }
    };
}

/// Compiles `$body` with the instructions that `$proof`, a [`Simd`] or a [`Real`], stands for.
#[macro_export]
macro_rules! vectorised {
    ($proof:expr, $body:expr) => {
        $crate::linalg::vectors::Proof::run(
            $proof,
            #[inline(always)]
            || $body,
        )
    };
}

/// What [`vectorised!`](crate::vectorised) takes.
pub trait Proof: Copy {
    #[inline(always)]
    fn run<R>(self, body: impl FnOnce() -> R) -> R {
        body()
    }
}

impl<S: Simd> Proof for S {
    #[inline(always)]
    fn run<R>(self, body: impl FnOnce() -> R) -> R {
        self.vectorize(body)
    }
}

impl<S: Simd> Proof for Wide<S> {
    #[inline(always)]
    fn run<R>(self, body: impl FnOnce() -> R) -> R {
        self.simd().vectorize(body)
    }
}

/// One number for each of four or eight problems. No operation but [`Self::sum`] lets one lane affect another.
#[derive(Clone, Copy, Debug)]
pub struct Wide<S: Simd>(S::Numbers);

/// Yes or no for each lane.
#[derive(Clone, Copy)]
pub struct Mask<S: Simd>(<S::Numbers as SimdBase<S>>::Mask);

impl<S: Simd> Wide<S> {
    pub const LANES: usize = S::Numbers::LEN;

    #[inline(always)]
    pub fn splat(simd: S, value: f64) -> Self {
        Self(S::Numbers::splat(simd, value))
    }

    /// The first of `values`.
    #[inline(always)]
    pub fn load(simd: S, values: &[f64]) -> Self {
        Self(S::Numbers::from_slice(simd, &values[..Self::LANES]))
    }

    #[inline(always)]
    pub fn store(self, out: &mut [f64]) {
        self.0.store_slice(&mut out[..Self::LANES]);
    }

    /// The first of `values`, or all of too few followed by `padding`.
    #[inline(always)]
    pub fn load_some(simd: S, values: &[f64], padding: f64) -> Self {
        if values.len() >= Self::LANES {
            return Self::load(simd, values);
        }
        let padded: [f64; MOST_LANES] =
            std::array::from_fn(|lane| values.get(lane).copied().unwrap_or(padding));
        Self::load(simd, &padded)
    }

    /// Writes as many lanes as `out` has room for.
    #[inline(always)]
    pub fn store_some(self, out: &mut [f64]) {
        if out.len() >= Self::LANES {
            return self.store(out);
        }
        out.iter_mut().zip(self.lanes()).for_each(|(out, lane)| *out = *lane);
    }

    #[inline(always)]
    pub fn simd(self) -> S {
        fearless_simd::ExtractToken::token(&self.0)
    }

    #[inline(always)]
    pub fn lanes(&self) -> &[f64] {
        self.0.as_slice()
    }

    #[inline(always)]
    pub fn lanes_mut(&mut self) -> &mut [f64] {
        self.0.as_mut_slice()
    }

    #[inline(always)]
    pub fn sum(self) -> f64 {
        self.0.reduce_sum()
    }

    #[inline(always)]
    pub fn abs(self) -> Self {
        Self(self.0.abs())
    }

    #[inline(always)]
    pub fn above(self, other: Self) -> Mask<S> {
        Mask(self.0.simd_gt(other.0))
    }

    #[inline(always)]
    pub fn is_number(self) -> Mask<S> {
        Mask(self.0.simd_eq(self.0))
    }
}

impl<S: Simd> Mask<S> {
    #[inline(always)]
    pub fn select(self, yes: Wide<S>, no: Wide<S>) -> Wide<S> {
        Wide(self.0.select(yes.0, no.0))
    }

    #[inline(always)]
    pub fn any(self) -> bool {
        self.0.any_true()
    }
}

impl<S: Simd> BitAnd for Mask<S> {
    type Output = Self;

    #[inline(always)]
    fn bitand(self, other: Self) -> Self {
        Self(self.0 & other.0)
    }
}

impl<S: Simd> Real for Wide<S> {
    #[inline(always)]
    fn constant(self, value: f64) -> Self {
        Self::splat(self.simd(), value)
    }

    #[inline(always)]
    fn sqrt(self) -> Self {
        Self(self.0.sqrt())
    }

    #[inline(always)]
    fn ln(self) -> Self {
        let log = super::simd::ln_positive(self) + self * 0.0;
        self.above(self.constant(0.0)).select(log, self.constant(f64::NAN))
    }

    #[inline(always)]
    fn times_plus(self, factor: Self, term: Self) -> Self {
        Self(self.0.mul_add(factor.0, term.0))
    }

    #[inline(always)]
    fn at_least(self, least: Self) -> Self {
        self.above(least).select(self, least)
    }

    #[inline(always)]
    fn at_most(self, most: Self) -> Self {
        most.above(self).select(self, most)
    }

    #[inline(always)]
    fn rearranged(self, plus: u64, right: u32, mask: u64, then_plus: u64, left: u32) -> Self {
        let bits = ((((self.0.to_bits() + plus) >> right) & mask) + then_plus) << left;
        Self(S::Numbers::from_bits(bits))
    }
}

impl<S: Simd> Neg for Wide<S> {
    type Output = Self;

    #[inline(always)]
    fn neg(self) -> Self {
        Self(-self.0)
    }
}

macro_rules! operators {
    ($($operator:ident $method:ident $(, $assignment:ident $assign:ident)?;)*) => {$(
        impl<S: Simd> $operator for Wide<S> {
            type Output = Self;

            #[inline(always)]
            fn $method(self, other: Self) -> Self {
                Self(self.0.$method(other.0))
            }
        }

        impl<S: Simd> $operator<f64> for Wide<S> {
            type Output = Self;

            #[inline(always)]
            fn $method(self, other: f64) -> Self {
                self.$method(self.constant(other))
            }
        }

        impl<S: Simd> $operator<Wide<S>> for f64 {
            type Output = Wide<S>;

            #[inline(always)]
            fn $method(self, other: Wide<S>) -> Wide<S> {
                other.constant(self).$method(other)
            }
        }

        $(impl<S: Simd> $assignment for Wide<S> {
            #[inline(always)]
            fn $assign(&mut self, other: Self) {
                *self = self.$method(other);
            }
        })?
    )*};
}
operators! {
    Add add, AddAssign add_assign;
    Sub sub, SubAssign sub_assign;
    Mul mul, MulAssign mul_assign;
    Div div;
}
