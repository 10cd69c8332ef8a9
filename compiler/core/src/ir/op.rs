//! The operations of the IR. The comment on each starts with its operands.

use serde::{Deserialize, Serialize};

use super::{BufferId, LocalId, Memory};

/// The operation of an instruction.
///
/// Arithmetic is release-mode Rust's, and total: the front end puts a [`Op::Check`] where Rust
/// would panic, and past that an integer division by zero gives some value.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Op {
    /// `x`: gives a result of the same type.
    Unary(Unary),
    /// `a, b`: both have the same type.
    Binary(Binary),
    /// `a, b, c`: `a * b + c`, rounded once.
    Fma,
    /// `condition, if_true, if_false`.
    Select,
    /// `x`: Rust's `as`, between types that are not both integers.
    Convert,
    /// `x`: the same bits as another type of that size.
    Bitcast,
    /// `low, high`: the `u64` that has these two words.
    Join,
    /// `x`: the low word of a `u64`.
    Low,
    /// `x`: the high word of a `u64`.
    High,
    /// `indices.., extents..`: names an element of a field. The indices are in range.
    /// The layout pass replaces it by the element's first word.
    Locate(BufferId),
    /// Brings a variable into scope, with all its bits zero.
    Declare(LocalId),
    /// `element, word`: reads one word of an element.
    Load(Memory),
    /// `element, word, value`: writes one word of an element.
    Store(Memory),
    /// `element, word, value`, and for a compare-exchange the expected value last. It has the old
    /// value as its result, or no result when nothing needs that.
    Atomic(Atomic, Memory),
    /// `condition, values..`: faults at the given site unless the condition holds. No later
    /// instruction of the iteration then runs, and other iterations may be left out.
    Check(u32),
    /// `condition`, and two blocks. The results are the yields of the one that ran.
    If,
    /// `initial..`, and two blocks. The head takes the carried values, and yields a condition and
    /// the results. While the condition holds, the body runs: it sees the head's values, and
    /// yields the next carried values.
    Loop,
    /// `extents..`, and a block that takes an index for each, and runs for all of them at once.
    Par,
    /// As [`Op::Par`], inside one. Its iterations share the variables of the enclosing iteration, which is a *tile*.
    InnerPar,
    /// In the code of a team only: waits for all its lanes, which then see what each has written.
    Barrier,
    /// Stands first in the block of a `par`, and describes that loop. It ends up as
    /// [`Task::order`](crate::Task::order).
    Order(Order),
    /// Exchanges two buffers. In serial code only.
    Swap(BufferId, BufferId),
    /// `condition`, which only the device knows: gives the host either the condition or `true`, whichever is cheaper.
    Hint,
    /// `extents.., values..`: runs a task, in host code only. A task that has a [`Grid`](crate::Grid) ignores
    /// `extents`.
    Launch(u32),
    /// Waits for the device, and reads a word of the frame. In host code only.
    Fetch(u32),
    /// What a `hint` becomes in host code: a word of the frame, or `true`.
    Peek(u32),
    /// In the head of a loop, in vector code only: whether most of the lanes that entered the loop are still in it.
    Crowded,
    /// `x`, in vector code only: the value that a 32-bit integer has in the first active lane.
    FirstLane,
}

/// How the result of a `par` loop can depend on the order of its iterations.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Order {
    /// The iterations may race if an axis of the loop is longer than this. It is 0 unless races have been ruled out.
    pub longest: u32,
    /// Whether several iterations may add floats to one word, so that their order changes the rounding.
    pub sums_floats: bool,
}

impl Order {
    /// The order of the iterations changes nothing.
    pub const FREE: Self = Self { longest: u32::MAX, sums_floats: false };
}

impl Op {
    /// Whether the result depends on the operands alone, and nothing else happens.
    pub fn is_pure(self) -> bool {
        use Op::*;
        matches!(self, Unary(_) | Binary(_) | Fma | Select | Convert | Bitcast | Join | Low | High | Locate(_))
    }

    /// Whether this is a function such as `sin`, which no instruction set has.
    pub fn is_transcendental(self) -> bool {
        super::transcendental::OPS.contains(&self)
    }

    /// The memory that the operation reads or changes, which includes the variable of a `declare`.
    pub fn touched(self) -> Option<Memory> {
        self.memory().or(self.written())
    }

    /// The memory of a load, a store or an atomic.
    pub fn memory(self) -> Option<Memory> {
        match self {
            Self::Load(memory) | Self::Store(memory) | Self::Atomic(_, memory) => Some(memory),
            _ => None,
        }
    }

    /// The same load, store or atomic on other memory. Any other operation stays as it is.
    pub fn in_memory(self, memory: Memory) -> Self {
        match self {
            Self::Load(_) => Self::Load(memory),
            Self::Store(_) => Self::Store(memory),
            Self::Atomic(op, _) => Self::Atomic(op, memory),
            _ => self,
        }
    }

    /// The memory that the operation changes.
    pub fn written(self) -> Option<Memory> {
        match self {
            Self::Store(memory) | Self::Atomic(_, memory) => Some(memory),
            Self::Declare(local) => Some(Memory::Local(local)),
            _ => None,
        }
    }
}

macro_rules! named {
    ($(#[$doc:meta])* $kind:ident { $($variant:ident = $name:literal),* $(,)? }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
        pub enum $kind {
            $(#[doc = concat!("`", $name, "`")] $variant),*
        }

        impl $kind {
            /// The operation's name in printed IR and in the library.
            pub fn name(self) -> &'static str {
                match self {
                    $(Self::$variant => $name),*
                }
            }

            /// The inverse of [`Self::name`].
            pub fn named(name: &str) -> Option<Self> {
                match name {
                    $($name => Some(Self::$variant),)*
                    _ => None,
                }
            }
        }
    };
}

named! {
    /// Each means what Rust's operator or method of that name does.
    Unary {
        Neg = "neg", Not = "not", Abs = "abs", Sqrt = "sqrt",
        Floor = "floor", Ceil = "ceil", Trunc = "trunc", RoundTiesEven = "round_ties_even",
        CountOnes = "count_ones", LeadingZeros = "leading_zeros", TrailingZeros = "trailing_zeros",
        ReverseBits = "reverse_bits",
        Sin = "sin", Cos = "cos", Tan = "tan", Asin = "asin", Acos = "acos", Atan = "atan",
        Sinh = "sinh", Cosh = "cosh", Tanh = "tanh", Exp = "exp", Exp2 = "exp2", Ln = "ln", Log2 = "log2",
    }
}

named! {
    /// Each means what Rust's operator or method of that name does. Shifts mask their count.
    ///
    /// `with_derivative` gives its first operand, and has the derivative of its second. `if_derived` gives its first
    /// operand in a kernel, and its second in those that are derived from it. No backend sees either.
    Binary {
        Add = "add", Sub = "sub", Mul = "mul", Div = "div", Rem = "rem",
        And = "and", Or = "or", Xor = "xor", Shl = "shl", Shr = "shr", Min = "min", Max = "max",
        Eq = "eq", Ne = "ne", Lt = "lt", Le = "le", Powf = "powf", Atan2 = "atan2",
        WithDerivative = "with_derivative", IfDerived = "if_derived",
    }
}

named! {
    /// What an atomic does to its word. Subtraction is addition of the negative.
    Atomic {
        Add = "atomic_add", Min = "atomic_min", Max = "atomic_max",
        And = "atomic_and", Or = "atomic_or", Xor = "atomic_xor",
        Exchange = "atomic_exchange", CompareExchange = "atomic_compare_exchange",
    }
}

impl Binary {
    /// Whether the result is a `bool`, whatever the operands are.
    pub fn is_comparison(self) -> bool {
        matches!(self, Self::Eq | Self::Ne | Self::Lt | Self::Le)
    }
}

impl Atomic {
    /// The operation that gives the new value from the old one and the operand.
    pub fn binary(self) -> Option<Binary> {
        match self {
            Self::Add => Some(Binary::Add),
            Self::Min => Some(Binary::Min),
            Self::Max => Some(Binary::Max),
            Self::And => Some(Binary::And),
            Self::Or => Some(Binary::Or),
            Self::Xor => Some(Binary::Xor),
            Self::Exchange | Self::CompareExchange => None,
        }
    }
}
