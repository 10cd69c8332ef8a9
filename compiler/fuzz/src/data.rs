//! The inputs of a generated kernel, and the outputs that are compared afterwards.

use std::fmt;

use eddy_runtime::Layout;

use crate::buffers::Buffer;
use crate::random::Random;
use crate::tree::PARAMETERS;
use crate::ty::Ty;

/// A random value for an input or a constant. Floats are small multiples of a quarter.
pub fn value(random: &mut Random, ty: Ty) -> u32 {
    let (half, kind) = (1_u32 << (ty.bits() - 1), random.below(8));
    ty.wrap(match (ty, kind) {
        (Ty::Unit | Ty::Bool, _) => random.below(2),
        (Ty::F32, _) => (random.between(-24, 24) as f32 / 4.0).to_bits(),
        (Ty::Tiny, _) => random.pick(&[0, 1, 2, 3, 0x7F_FFFF, 0x80_0000, 0x80_0001]) | random.below(2) << 31,
        (_, 0) => random.pick(&[0, 1, 31, 32, u32::MAX, half - 1, half, 0xFFFF]),
        (_, 1) => random.next() as u32,
        _ if ty.is_signed() => random.between(-5, 12) as u32,
        _ => random.below(20),
    })
}

/// A launch's arguments. A `par` loop has up to `n = rows * cols` iterations.
#[derive(Clone, Copy)]
pub struct Inputs {
    pub rows: i32,
    pub cols: i32,
    seed: u64,
    /// Whether fields may be sparse. In the largest kernels, sparse fields would take more bindings than the baseline
    /// GPU has.
    allows_sparse: bool,
}

impl Inputs {
    /// Picks random inputs. Most loops are a few vectors long, and some are long enough for several threads or
    /// workgroups.
    pub fn random(random: &mut Random, allows_sparse: bool) -> Self {
        let (rows, cols) = match random.below(32) {
            0 => (random.between(20, 60), random.between(40, 100)),
            1..=3 => (random.between(3, 9), random.between(17, 70)),
            _ => (random.between(1, 3), random.between(1, 37)),
        };
        Self { rows, cols, seed: random.next(), allows_sparse }
    }

    /// The layout of a buffer. Half of all inputs have the default layouts. Writing a sparse field activates all of it.
    pub fn layout(&self, buffer: Buffer) -> Layout {
        if self.seed.is_multiple_of(2) {
            return Layout::new();
        }
        let mut random = Random::new(self.seed ^ (buffer as u64) << 32);
        let layout = match random.below(3) {
            0 => Layout::new(),
            1 => Layout::new().struct_of_arrays(),
            _ => Layout::new().blocked(2 << random.below(4)),
        };
        match (random.below(8), buffer) {
            (0, _) if self.allows_sparse => layout.pointer(4).pointer(2).dense(2 << random.below(4)),
            (1, _) if self.allows_sparse => layout.hashed().bitmasked(8),
            (2 | 3, Buffer::Grid) => layout.tiled(2 << random.below(4)),
            (4 | 5, Buffer::Grid) => layout.tiled(1 << random.below(3)).axes([1, 0]),
            _ => layout,
        }
    }

    /// The words of the plain parameters.
    pub fn parameters(&self) -> [u32; PARAMETERS.len()] {
        let mut random = Random::new(self.seed);
        let [p, q, r] = [3, 4, 5].map(|index| value(&mut random, PARAMETERS[index]));
        [(self.rows * self.cols) as u32, self.rows as u32, self.cols as u32, p, q, r]
    }

    /// The shape of a buffer. It has room for each iteration to own an element at a shifted index, or two elements.
    pub fn shape(&self, buffer: Buffer) -> Vec<i32> {
        match buffer {
            Buffer::Grid => vec![self.rows + 1, self.cols + 2],
            Buffer::Total => Vec::new(),
            _ => vec![2 * self.rows * self.cols + 4],
        }
    }

    /// What a buffer holds at first.
    pub fn words(&self, buffer: Buffer) -> Vec<u32> {
        let (mut random, element) = (Random::new(self.seed ^ (buffer as u64 + 1)), buffer.element());
        let len = self.shape(buffer).iter().product::<i32>() as usize * element.len();
        // A long buffer repeats itself, after a prime number of elements.
        let mut words: Vec<u32> =
            element.iter().cycle().take(len.min(211 * element.len())).map(|&ty| value(&mut random, ty)).collect();
        while words.len() < len {
            words.extend_from_within(..words.len().min(len - words.len()));
        }
        words
    }
}

impl fmt::Display for Inputs {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let [n, rows, cols, p, q, r] = self.parameters();
        write!(f, "n = {n}, rows = {rows}, cols = {cols}, p = {}, q = {q}, r = {:?}", p as i32, f32::from_bits(r))?;
        let fields = Buffer::ALL.into_iter().filter(|&buffer| buffer != Buffer::Total);
        let layouts = Vec::from_iter(fields.map(|buffer| (buffer, self.layout(buffer))));
        let mut chosen = layouts.iter().filter(|(_, layout)| *layout != Layout::new());
        chosen.try_for_each(|(buffer, layout)| write!(f, ", {buffer:?} in {layout:?}"))
    }
}

/// The results of a launch.
pub struct Outputs {
    /// The kernel's return value, which is `None` after a fault.
    pub result: Option<i32>,
    /// A word is `None` where the oracle allows any value.
    pub buffers: Vec<(Buffer, Vec<Option<u32>>)>,
}

impl Outputs {
    /// Whether these outputs differ from those of a kernel that does nothing.
    pub fn shows_work(&self, inputs: &Inputs) -> bool {
        let is_unchanged = |(buffer, words): &(Buffer, Vec<Option<u32>>)| {
            words.iter().copied().eq(inputs.words(*buffer).into_iter().map(Some))
        };
        self.result != Some(0) || !self.buffers.iter().all(is_unchanged)
    }

    /// Describes the first value of `found` that differs from these outputs. The sign of a zero is ignored, as in WGSL.
    pub fn difference(&self, found: &Self) -> Option<String> {
        for ((buffer, expected), (_, found)) in self.buffers.iter().zip(&found.buffers).filter(|(a, b)| a != b) {
            let (name, element) = (buffer.parameter().0, buffer.element());
            for (index, (&expected, &found)) in expected.iter().zip(found).enumerate().filter(|(_, (a, b))| a != b) {
                let Some(words) = expected.zip(found) else { continue };
                let (position, word) = (index / element.len(), index % element.len());
                let [expected, found] = <[u32; 2]>::from(words).map(|bits| match element[word] {
                    Ty::F32 => format!("{:?}", f32::from_bits(bits) + 0.0),
                    ty if ty.is_signed() => (bits as i32).to_string(),
                    _ => bits.to_string(),
                });
                if expected != found {
                    return Some(format!("word {word} of element {position} of `{name}` is {found}, not {expected}"));
                }
            }
        }
        let [expected, found] = [self, found].map(|it| it.result.map_or("a fault".into(), |result| result.to_string()));
        (expected != found).then(|| format!("the result is {found}, not {expected}"))
    }
}
