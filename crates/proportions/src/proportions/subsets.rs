//! The random halves of the genes with which DWLS chooses its cap.
//!
//! They are the draws of R's `set.seed(seed); sample(n, n / 2)`, so that published results can be repeated.

const WORDS: usize = 624;

/// MT19937 (Matsumoto and Nishimura, 1998).
struct Twister {
    state: [u32; WORDS],
    next: usize,
}

impl Twister {
    /// The state is a linear congruential sequence without its first 51 steps.
    fn new(mut seed: u32) -> Self {
        let mut step = || {
            seed = seed.wrapping_mul(69069).wrapping_add(1);
            seed
        };
        for _ in 0..51 {
            step();
        }
        Self { state: std::array::from_fn(|_| step()), next: 0 }
    }

    fn word(&mut self) -> u32 {
        let (at, state) = (self.next, &mut self.state);
        self.next = (at + 1) % WORDS;
        let joined = state[at] & 0x8000_0000 | state[self.next] & 0x7fff_ffff;
        state[at] = state[(at + 397) % WORDS] ^ (joined >> 1) ^ ((joined & 1) * 0x9908_b0df);
        let mut word = state[at];
        word ^= word >> 11;
        word ^= (word << 7) & 0x9d2c_5680;
        word ^= (word << 15) & 0xefc6_0000;
        word ^ (word >> 18)
    }

    /// By rejection, from sixteen bits of each word.
    fn below(&mut self, limit: usize) -> usize {
        let bits = limit.next_power_of_two().ilog2();
        loop {
            let drawn = (0..=bits / 16).fold(0_u64, |all, _| all << 16 | u64::from(self.word() >> 16));
            let drawn = (drawn & ((1 << bits) - 1)) as usize;
            if drawn < limit {
                return drawn;
            }
        }
    }
}

/// Half of `0..genes`, rounded down.
pub(super) fn random_half(genes: usize, seed: u32) -> Vec<usize> {
    let (mut twister, mut left) = (Twister::new(seed), (0..genes).collect::<Vec<_>>());
    (0..genes / 2).map(|_| left.swap_remove(twister.below(left.len()))).collect()
}
