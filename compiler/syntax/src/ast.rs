//! The nodes of the syntax tree. A [`Function`] owns them in flat lists, and they refer to each other by index.
#![allow(missing_docs, reason = "most nodes are named after the Rust syntax that they hold")]

use serde::{Deserialize, Serialize};

/// Declares the types of indices. One with `=> list: Node` also indexes that list of a [`Function`].
macro_rules! ids {
    ($($(#[$doc:meta])* $name:ident $(=> $list:ident: $node:ty)?),*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
        pub struct $name(pub u32);

        impl $name {
            pub fn index(self) -> usize {
                self.0 as usize
            }
        }

        $(impl std::ops::Index<$name> for Function {
            type Output = $node;
            fn index(&self, id: $name) -> &$node {
                &self.$list[id.index()]
            }
        })?
    )*};
}

ids! {
    ExprId => exprs: Expr,
    PatId => pats: Pat,
    VarId => variables: Variable,
    /// The target of a `break`, a `continue` or a `return`.
    LabelId,
    /// An entry of the link table, which rustc fills in.
    LinkId
}

/// Where a node starts. Both numbers count from 1.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Span {
    pub line: u32,
    pub column: u32,
}

/// A kernel, a `#[func]`, a method or a function of the built-in library.
#[derive(Debug, Serialize, Deserialize)]
pub struct Function {
    pub name: String,
    pub span: Span,
    /// The generic parameters of the enclosing `impl`, and then the function's own.
    pub generics: Vec<Generic>,
    /// How many of `generics` belong to the `impl`.
    pub owner_generics: usize,
    /// The `Self` type.
    pub owner: Option<Type>,
    pub is_method: bool,
    /// The trait that the function belongs to.
    pub implements: Option<String>,
    /// Whether that trait has generic arguments, so that a type may implement it several times.
    pub has_trait_args: bool,
    pub bounds: Bounds,
    /// Set for a `#[kernel(f64)]`.
    pub allows_f64: bool,
    /// Whether the function has `#[track_caller]`, so that its faults point at its call.
    pub tracks_caller: bool,
    /// The parameters. A kernel has those that its body uses, and then one for each `host!`.
    pub params: Vec<Param>,
    /// The positions and the types of a kernel's other parameters.
    pub ignored: Vec<(usize, Type)>,
    pub uses_host: bool,
    pub result: Type,
    pub body: Body,
    pub exprs: Vec<Expr>,
    pub pats: Vec<Pat>,
    pub variables: Vec<Variable>,
    /// The calls whose result is assigned to one of their own operands, spelled alike, as in `x = x.min(v)`.
    pub updates: Vec<ExprId>,
    /// The top-level patterns that contain a `ref mut`.
    pub borrowing: Vec<PatId>,
    /// The names that were parsed as variables, each with the link that says whether it is a constant instead.
    pub doubtful: Vec<(Doubtful, LinkId)>,
    /// The calls such as `Type::name(..)`, each with the link that says which function rustc chose.
    pub resolved: Vec<(ExprId, LinkId)>,
    /// The calls that only name their function, as in `.map(f32::sqrt)`. They have no arguments.
    pub uncalled: Vec<ExprId>,
}

/// A name that is a variable, unless a constant of that name is in scope.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub enum Doubtful {
    /// `water` in `match kind { water => .. }`.
    Binding(PatId),
    /// The use of an outer variable, in a block whose own items may hide it, or a name that looks like a function's.
    Use(ExprId),
}

impl Function {
    /// If a method takes `&self` or `&mut self`, whether that reference is `mut`.
    pub fn receiver_borrow(&self) -> Option<bool> {
        if let Type::Ref { mutable, .. } = self.params[0].ty { Some(mutable) } else { None }
    }

    /// The expression that a place is a member, an element or the target of.
    pub fn base_of(&self, place: ExprId) -> Option<ExprId> {
        match self[place].kind {
            ExprKind::Deref(base) | ExprKind::Member(base, _) | ExprKind::Index(base, _) => Some(base),
            _ => None,
        }
    }

    /// The patterns directly inside a pattern.
    pub fn subpatterns(&self, pat: PatId) -> Vec<PatId> {
        match &self[pat].kind {
            PatKind::Wild | PatKind::Equals(_) | PatKind::Range { .. } => Vec::new(),
            PatKind::Bind { inner, .. } | PatKind::Option(inner) => Vec::from_iter(*inner),
            PatKind::Deref(inner) => vec![*inner],
            PatKind::Tuple { parts, .. }
            | PatKind::Array { parts, .. }
            | PatKind::TupleStruct { parts, .. }
            | PatKind::Or(parts) => parts.clone(),
            PatKind::Struct(_, members) => members.iter().map(|&(_, pat)| pat).collect(),
        }
    }

    /// The variables that a pattern binds.
    pub fn variables_in(&self, pat: PatId) -> Vec<VarId> {
        let own = match &self[pat].kind {
            PatKind::Or(cases) => return self.variables_in(cases[0]),
            PatKind::Bind { var, .. } => Some(*var),
            _ => None,
        };
        own.into_iter().chain(self.subpatterns(pat).into_iter().flat_map(|inner| self.variables_in(inner))).collect()
    }

    /// The type of each parameter in the source, including those that a kernel ignores.
    pub fn declared_types(&self) -> Vec<&Type> {
        let mut types = Vec::from_iter(self.params.iter().map(|param| &param.ty));
        self.ignored.iter().for_each(|(position, ty)| types.insert(*position, ty));
        types
    }

    /// Turns the [`Doubtful`] names whose links are constants into those constants.
    pub fn settle_names(&mut self, is_constant: impl Fn(LinkId) -> bool) {
        for (name, link) in std::mem::take(&mut self.doubtful).into_iter().filter(|&(_, link)| is_constant(link)) {
            let pat = match name {
                Doubtful::Binding(pat) => &mut self.pats[pat.index()],
                Doubtful::Use(expr) => {
                    self.exprs[expr.index()].kind = ExprKind::Constant(link);
                    continue;
                }
            };
            let PatKind::Bind { var, .. } = pat.kind else { unreachable!("the parser took it for a binding") };
            for expr in &mut self.exprs {
                match &mut expr.kind {
                    ExprKind::Var(used) if *used == var => expr.kind = ExprKind::Constant(link),
                    ExprKind::Closure { captures, .. } => captures.retain(|&captured| captured != var),
                    _ => {}
                }
            }
            pat.kind = PatKind::Equals(ExprId(self.exprs.len() as u32));
            self.exprs.push(Expr { kind: ExprKind::Constant(link), span: pat.span });
        }
    }
}

/// What a function's signature and its `impl`, or a trait's declaration, say about generic types. The checker needs
/// this to choose among members of the same name.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Bounds {
    pub traits: Vec<String>,
    /// The associated types that are given a concrete type, as in `Mul<Output = f32>`. `Index` does not count.
    pub fixed: Vec<String>,
    /// The names in the arguments of other parameters' bounds, as `K` is in `S: Sequence<K>`.
    pub arguments: Vec<String>,
    /// A trait's members whose type is `Self`, or one of its associated types, whose name is then given too.
    pub generic_members: Vec<(String, Option<String>)>,
}

#[derive(Debug, Serialize, Deserialize)]
pub enum Body {
    /// `exit` is set when the body has a `return`.
    Expr { value: ExprId, exit: Option<LabelId> },
    /// An operation that the compiler provides, in the library only.
    Intrinsic(String),
}

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Generic {
    pub name: String,
    /// The bounds that the checker tests: those in the library, and for `Self` in a trait the key of that trait's
    /// `impl` blocks. rustc has checked all others.
    pub bounds: Vec<String>,
    /// The names of the traits that bound the parameter in the user's code.
    pub traits: Vec<String>,
    /// The type of closure or of iterator from a bound such as `Fn(f32) -> f32` or `Iterator<Item = f32>`.
    pub signature: Option<Type>,
    /// The type of a const parameter.
    pub ty: Option<Type>,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Param {
    pub pat: PatId,
    pub ty: Type,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Variable {
    pub name: String,
    pub mutable: bool,
}

/// What the registry of methods holds besides methods. Each entry has the form of a function.
#[derive(Clone, Copy, Debug)]
pub enum Associated {
    /// An associated type, which is the result type of its function.
    Type,
    /// An associated constant, which its function returns.
    Const,
    /// The fact that the `Self` type implements a trait.
    Impl,
    /// A trait's declaration, for its bounds.
    Trait,
    /// A generic struct, whose members are its function's parameters.
    Struct,
}

impl Associated {
    /// The key of an entry in the registry. No method can have it as its name.
    pub fn key(self, name: &str) -> String {
        format!("{self:?} {name}")
    }
}

/// A type, or a constant in a type's place.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Type {
    Infer,
    /// A type, or a constant of type `usize`, that rustc resolves.
    Link(LinkId),
    Generic(usize),
    Owner,
    /// A type that is found by name. The library has no links, and a link cannot hold generic arguments.
    Named(String, Vec<Type>),
    Number(u32),
    Ref {
        mutable: bool,
        target: Box<Type>,
    },
    Tuple(Vec<Type>),
    Array(Box<Type>, Box<Type>),
    Slice(Box<Type>),
    /// Any iterator over items of this type.
    Iterator(Box<Type>),
    /// The types of a closure's parameters, and last that of its result.
    Closure(Vec<Type>),
    /// An associated type, such as `T::Output`. In a struct literal or a pattern it may be an enum's variant.
    Projection(Box<Type>, String),
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Expr {
    pub kind: ExprKind,
    pub span: Span,
}

#[derive(Debug, Serialize, Deserialize)]
pub enum ExprKind {
    Literal(Literal),
    Var(VarId),
    Constant(LinkId),
    /// A const generic parameter.
    Generic(usize),
    Unary(UnaryOp, ExprId),
    Binary(BinaryOp, ExprId, ExprId),
    And(ExprId, ExprId),
    Or(ExprId, ExprId),
    Assign {
        op: Option<BinaryOp>,
        place: ExprId,
        value: ExprId,
    },
    Cast(ExprId, Type),
    Borrow {
        mutable: bool,
        place: ExprId,
    },
    Deref(ExprId),
    /// A tuple's members are named by their numbers.
    Member(ExprId, String),
    Index(ExprId, ExprId),
    /// An iterator or, as an index, the bounds of a slice.
    Range {
        start: Option<ExprId>,
        end: Option<ExprId>,
        inclusive: bool,
    },
    Tuple(Vec<ExprId>),
    Array(Vec<ExprId>),
    Repeat(ExprId, Type),
    Struct {
        ty: Type,
        members: Vec<(String, ExprId)>,
        rest: Option<ExprId>,
    },
    /// A method's receiver is the first argument.
    Call {
        callee: Callee,
        generics: Vec<Type>,
        args: Vec<ExprId>,
    },
    /// `exit` is set when a `break` leaves the block.
    Block {
        statements: Vec<Statement>,
        value: Option<ExprId>,
        exit: Option<LabelId>,
    },
    If {
        condition: ExprId,
        then: ExprId,
        otherwise: Option<ExprId>,
    },
    /// `let` in a condition.
    Matches(PatId, ExprId),
    /// `captures` holds the outer variables that the closure uses. `exit` is set when it has a `return`.
    Closure {
        params: Vec<Param>,
        result: Type,
        body: ExprId,
        exit: Option<LabelId>,
        captures: Vec<VarId>,
        is_move: bool,
    },
    Match(ExprId, Vec<Arm>),
    /// `exit` is set when a `break` leaves the loop, and `next` when a `continue` repeats it.
    Loop {
        header: Header,
        body: ExprId,
        exit: Option<LabelId>,
        next: Option<LabelId>,
    },
    /// `break`, `continue` or `return`.
    Jump(LabelId, Option<ExprId>),
    /// `assert!`, or with no condition `panic!`.
    Assert(Option<ExprId>, Message),
    Print(Message),
}

/// A format string and its arguments.
#[derive(Debug, Serialize, Deserialize)]
pub struct Message {
    /// The pieces of text around the holes. There is one more piece than there are holes.
    pub text: Vec<String>,
    pub values: Vec<ExprId>,
    /// Which of `values` each hole shows, and how.
    pub holes: Vec<(usize, Format)>,
}

/// What follows the colon in a format string's `{}`.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Format {
    /// One of `?xXbe`.
    pub style: Option<char>,
    pub plus: bool,
    pub zeros: bool,
    pub width: usize,
    pub precision: Option<usize>,
}

#[derive(Debug, Serialize, Deserialize)]
pub enum Literal {
    Bool(bool),
    Int {
        value: u64,
        suffix: String,
    },
    /// The digits are kept, since going through `f64` would round an `f32` twice.
    Float {
        digits: String,
        suffix: String,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum UnaryOp {
    Neg,
    Not,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum BinaryOp {
    Add,
    Sub,
    Mul,
    Div,
    Rem,
    BitAnd,
    BitOr,
    BitXor,
    Shl,
    Shr,
    Eq,
    Ne,
    Lt,
    Le,
    Gt,
    Ge,
}

impl BinaryOp {
    pub fn is_comparison(self) -> bool {
        matches!(self, Self::Eq | Self::Ne | Self::Lt | Self::Le | Self::Gt | Self::Ge)
    }

    /// The name of the trait method behind the operator.
    pub fn method(self) -> String {
        format!("{self:?}").to_lowercase()
    }
}

#[derive(Debug, Serialize, Deserialize)]
pub enum Callee {
    Link(LinkId),
    /// A free function of the built-in library.
    Library(String),
    /// `Type::name`, and the trait if it is written `<Type as Trait>::name`.
    Associated(Type, String, Option<String>),
    Method(String),
    /// A call of a closure, which is the first argument.
    Value,
}

#[derive(Debug, Serialize, Deserialize)]
pub enum Statement {
    Let { pat: PatId, ty: Type, value: Option<ExprId>, otherwise: Option<ExprId> },
    Expr(ExprId),
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Arm {
    pub pat: PatId,
    pub guard: Option<ExprId>,
    pub body: ExprId,
}

#[derive(Debug, Serialize, Deserialize)]
pub enum Header {
    Forever,
    /// The condition holds no `let` and no jump.
    While(ExprId),
    For {
        pat: PatId,
        source: ExprId,
        parallel: bool,
    },
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Pat {
    pub kind: PatKind,
    pub span: Span,
}

#[derive(Debug, Serialize, Deserialize)]
pub enum PatKind {
    Wild,
    Bind {
        var: VarId,
        by_ref: bool,
        inner: Option<PatId>,
    },
    Deref(PatId),
    /// `rest` is the position of `..` among the parts.
    Tuple {
        parts: Vec<PatId>,
        rest: Option<usize>,
    },
    Array {
        parts: Vec<PatId>,
        rest: Option<usize>,
    },
    TupleStruct {
        ty: Type,
        parts: Vec<PatId>,
        rest: Option<usize>,
    },
    Struct(Type, Vec<(String, PatId)>),
    Equals(ExprId),
    /// `Some(..)`, or with nothing inside `None`.
    Option(Option<PatId>),
    Range {
        start: Option<ExprId>,
        end: Option<ExprId>,
        inclusive: bool,
    },
    Or(Vec<PatId>),
}
