//! Types and values.

/// The type of a value. In memory each takes one 32-bit word, and a `bool` is 0 or 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
#[allow(missing_docs, reason = "these are Rust's types")]
pub enum Type {
    Bool,
    I32,
    U32,
    F32,
    /// Only for constants, which the front end folds away.
    F64,
}

impl Type {
    /// Whether this is `i32` or `u32`.
    pub fn is_integer(self) -> bool {
        matches!(self, Self::I32 | Self::U32)
    }

    /// Whether this is `f32` or `f64`.
    pub fn is_float(self) -> bool {
        matches!(self, Self::F32 | Self::F64)
    }

    /// The value whose bits are all zero.
    pub fn zero(self) -> Value {
        Value::Const(Const { ty: self, bits: 0 })
    }
}

/// A value that one instruction or block defines.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Reg {
    /// Unique in its function.
    pub id: u32,
    /// Its type.
    pub ty: Type,
}

impl Reg {
    /// Its place in a side table.
    pub fn index(self) -> usize {
        self.id as usize
    }
}

/// A value known at compile time.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Const {
    /// Its type.
    pub ty: Type,
    /// Its bits, extended with zeros.
    pub bits: u64,
}

impl Const {
    /// The value that a word of memory holds.
    pub fn from_word(ty: Type, word: u32) -> Self {
        Self { ty, bits: if ty == Type::Bool { u64::from(word != 0) } else { word.into() } }
    }

    /// The value as a word of memory.
    pub fn word(self) -> u32 {
        self.bits as u32
    }

    /// The value as Rust's `{}` prints it.
    pub fn plain(self) -> String {
        match self.ty {
            Type::Bool => (self.bits != 0).to_string(),
            Type::I32 => (self.word() as i32).to_string(),
            Type::U32 => self.word().to_string(),
            Type::F32 => f32::from_bits(self.word()).to_string(),
            Type::F64 => f64::from_bits(self.bits).to_string(),
        }
    }
}

/// An operand.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Value {
    /// Known at run time.
    Reg(Reg),
    /// Known now.
    Const(Const),
}

impl Value {
    /// Its type.
    pub fn ty(self) -> Type {
        match self {
            Self::Reg(reg) => reg.ty,
            Self::Const(constant) => constant.ty,
        }
    }

    /// The register, if it is one.
    pub fn reg(self) -> Option<Reg> {
        if let Self::Reg(reg) = self { Some(reg) } else { None }
    }

    /// The constant, if it is one.
    pub fn constant(self) -> Option<Const> {
        if let Self::Const(constant) = self { Some(constant) } else { None }
    }

    /// The constant of type `ty` that has these bits.
    pub fn word(ty: Type, word: u32) -> Self {
        Self::Const(Const::from_word(ty, word))
    }
}

impl From<Reg> for Value {
    fn from(reg: Reg) -> Self {
        Self::Reg(reg)
    }
}

macro_rules! constants {
    ($($rust:ty => $ty:ident, $bits:expr;)*) => {$(
        impl From<$rust> for Const {
            fn from(value: $rust) -> Self {
                Self { ty: Type::$ty, bits: $bits(value).into() }
            }
        }

        impl From<$rust> for Value {
            fn from(value: $rust) -> Self {
                Self::Const(value.into())
            }
        }
    )*};
}

constants! {
    bool => Bool, u32::from;
    i32 => I32, i32::cast_unsigned;
    u32 => U32, u32::from;
    f32 => F32, f32::to_bits;
    f64 => F64, f64::to_bits;
}
