//! A smooth kernel, and its source.
//!
//! Variables are numbered. Floats are called `x0`, `x1` and so on, integers `i0`, and arrays `r0`.

use std::fmt::{self, Display, Formatter};

/// The number of fields. They are called `f0`, `f1` and `f2`, and all have the length `len`.
pub const FIELDS: usize = 3;

pub struct Kernel {
    pub body: Vec<Statement>,
    pub result: Float,
    /// Every variable's number is below this.
    pub variables: usize,
}

pub enum Statement {
    Let(usize, Float),
    /// An array of this length, with the value in each element.
    Array(usize, i32, Float),
    Set(Place, Float),
    Add(Place, Float),
    If(Test, Vec<Statement>, Vec<Statement>),
    /// A loop from zero, whose counter is this variable.
    Loop(Loop, usize, Integer, Vec<Statement>),
    Break(Test),
    Swap(usize, usize),
}

#[derive(Clone, Copy, PartialEq)]
pub enum Loop {
    For,
    /// It also ends once this float is too large, which its head computes.
    While(usize),
    Par,
}

#[derive(Clone)]
pub enum Place {
    Variable(usize),
    Element(usize, Integer),
    Field(usize, Integer),
}

/// No integer is negative.
#[derive(Clone)]
pub enum Integer {
    Constant(i32),
    Variable(usize),
    Len,
    Rounds,
    /// `(a * x + b) % m`.
    Wrapped(i32, Box<[Integer; 3]>),
    /// Which of three equal parts of `-1..1` has the sine of a float.
    Part(Box<Float>),
}

#[derive(Clone)]
pub enum Test {
    Even(Integer),
    Less(Float, Float),
}

#[derive(Clone)]
pub enum Float {
    Constant(f32),
    Argument,
    Read(Box<Place>),
    Call(&'static Function, Vec<Float>),
    Choose(Box<(Test, Float, Float)>),
}

/// A function of one to three floats.
pub struct Function {
    /// Its source, with `X`, `Y` and `Z` for its operands.
    pub source: &'static str,
    pub value: fn([f64; 3]) -> f64,
    /// How far the operands are from a kink.
    pub margin: fn([f64; 3]) -> f64,
}

macro_rules! functions {
    ($($source:literal, |$operands:pat_param| $value:expr $(, $margin:expr)?;)*) => {
        #[allow(unused_variables, reason = "a margin need not depend on every operand")]
        pub const FUNCTIONS: &[Function] = &[$(
            Function { source: $source, value: |$operands| $value, margin: |$operands| f64::INFINITY $(.min($margin))? }
        ),*];
    };
}

functions! {
    "(X + Y)", |[x, y, _]| x + y;
    "(X - Y)", |[x, y, _]| x - y;
    "(X * Y)", |[x, y, _]| x * y;
    "(0.5 * X * Y - 0.5 * Z)", |[x, y, z]| 0.5 * x * y - 0.5 * z;
    "(-X)", |[x, ..]| -x;
    "(X / (1.5 + Y.sin()))", |[x, y, _]| x / (1.5 + y.sin());
    "X.mul_add(Y, Z)", |[x, y, z]| x * y + z;
    "X.sin()", |[x, ..]| x.sin();
    "X.cos()", |[x, ..]| x.cos();
    "X.tanh()", |[x, ..]| x.tanh();
    "X.atan()", |[x, ..]| x.atan();
    "X.sin().tan()", |[x, ..]| x.sin().tan();
    "X.cos().exp()", |[x, ..]| x.cos().exp();
    "X.sin().exp2()", |[x, ..]| x.sin().exp2();
    "X.cos().sinh()", |[x, ..]| x.cos().sinh();
    "X.sin().cosh()", |[x, ..]| x.sin().cosh();
    "(0.75 * X.sin()).asin()", |[x, ..]| (0.75 * x.sin()).asin();
    "(0.75 * X.sin()).acos()", |[x, ..]| (0.75 * x.sin()).acos();
    "(1.5 + X.sin()).ln()", |[x, ..]| (1.5 + x.sin()).ln();
    "(1.5 + X.cos()).log2()", |[x, ..]| (1.5 + x.cos()).log2();
    "(0.5 + X.powi(2)).sqrt()", |[x, ..]| (0.5 + x * x).sqrt();
    "(1.5 + X.sin()).powf(Y.cos())", |[x, y, _]| (1.5 + x.sin()).powf(y.cos());
    "X.atan2(1.5 + Y.sin())", |[x, y, _]| x.atan2(1.5 + y.sin());
    "X.asinh()", |[x, ..]| x.asinh();
    "X.abs()", |[x, ..]| x.abs(), x.abs();
    "X.min(Y)", |[x, y, _]| x.min(y), (x - y).abs();
    "X.max(Y)", |[x, y, _]| x.max(y), (x - y).abs();
    "X.clamp(-0.5, 0.75)", |[x, ..]| x.clamp(-0.5, 0.75), (x + 0.5).abs().min((x - 0.75).abs());
    "X.copysign(Y)", |[x, y, _]| x.copysign(y), x.abs().min(y.abs());
    "X.fract()", |[x, ..]| x.fract(), (x - x.round()).abs();
    "(X % 0.75)", |[x, ..]| x % 0.75, (x - 0.75 * (x / 0.75).round()).abs();
    "vec3(X, Y, 0.5).length()", |[x, y, _]| (x * x + y * y + 0.25).sqrt();
    "vec2(X, 0.75).normalize().perp_dot(vec2(Y, Z))", |[x, y, z]| (x * z - 0.75 * y) / x.hypot(0.75);
}

impl Function {
    pub fn operands(&self) -> usize {
        ["X", "Y", "Z"].iter().filter(|&name| self.source.contains(name)).count()
    }
}

/// The bound on the float that a `while` loop watches.
pub const WHILE_BELOW: f64 = 1.25;

struct Block<'a>(&'a [Statement]);

impl Display for Kernel {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        let fields = String::from_iter((0..FIELDS).map(|field| format!("f{field}: &mut Field<f32>, ")));
        writeln!(f, "fn generated({fields}k: f32, n: i32) -> f32 {{\nlet len = f0.len();")?;
        writeln!(f, "{}{}\n}}", Block(&self.body), self.result)
    }
}

impl Display for Block<'_> {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        self.0.iter().try_for_each(|statement| match statement {
            Statement::Let(x, value) => writeln!(f, "let mut x{x}: f32 = {value};"),
            Statement::Array(r, len, value) => writeln!(f, "let mut r{r} = [{value}; {len}];"),
            Statement::Set(place, value) => writeln!(f, "{place} = {value};"),
            Statement::Add(place, value) => writeln!(f, "{place} += {value};"),
            Statement::If(test, then, other) => {
                writeln!(f, "if {test} {{\n{}}} else {{\n{}}}", Block(then), Block(other))
            }
            Statement::Loop(Loop::For, i, end, body) => writeln!(f, "for i{i} in 0..{end} {{\n{}}}", Block(body)),
            Statement::Loop(Loop::Par, i, end, body) => writeln!(f, "for i{i} in par(0..{end}) {{\n{}}}", Block(body)),
            Statement::Loop(Loop::While(x), i, end, body) => {
                writeln!(f, "let (mut i{i}, end{i}) = (0, {end});")?;
                writeln!(f, "while i{i} < end{i} && x{x} * x{x} < {WHILE_BELOW} {{\n{}i{i} += 1;\n}}", Block(body))
            }
            Statement::Break(test) => writeln!(f, "if {test} {{ break; }}"),
            Statement::Swap(a, b) => writeln!(f, "std::mem::swap(f{a}, f{b});"),
        })
    }
}

impl Display for Place {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        match self {
            Self::Variable(x) => write!(f, "x{x}"),
            Self::Element(r, index) => write!(f, "r{r}[{index} as usize]"),
            Self::Field(field, index) => write!(f, "f{field}[{index}]"),
        }
    }
}

impl Display for Integer {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        match self {
            Self::Constant(value) => write!(f, "{value}_i32"),
            Self::Variable(i) => write!(f, "i{i}"),
            Self::Len => f.write_str("len"),
            Self::Rounds => f.write_str("n"),
            Self::Wrapped(a, parts) => write!(f, "(({a} * {} + {}) % {})", parts[0], parts[1], parts[2]),
            Self::Part(value) => write!(f, "((1.49 * ({value}.sin() + 1.0)) as i32)"),
        }
    }
}

impl Display for Test {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        match self {
            Self::Even(value) => write!(f, "{value} % 2 == 0"),
            Self::Less(a, b) => write!(f, "{a} < {b}"),
        }
    }
}

impl Display for Float {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        match self {
            Self::Constant(value) => write!(f, "({value:?}_f32)"),
            Self::Argument => f.write_str("k"),
            Self::Read(place) => place.fmt(f),
            Self::Call(function, operands) => function.source.chars().try_for_each(|letter| match "XYZ".find(letter) {
                Some(position) => operands[position].fmt(f),
                None => letter.fmt(f),
            }),
            Self::Choose(parts) => write!(f, "(if {} {{ {} }} else {{ {} }})", parts.0, parts.1, parts.2),
        }
    }
}
