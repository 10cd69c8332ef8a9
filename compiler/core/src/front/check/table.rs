//! Inference variables and unification.

use super::{Kind, Ty, View};

/// What an inference variable may become. The variable of a literal is an integer or a float.
#[derive(Clone, Copy, PartialEq)]
pub enum Class {
    Any,
    Integer,
    Float,
}

/// The steps by which a value gets the type that is expected of it.
#[derive(Clone, Copy)]
pub struct Coercion {
    /// How many times a reference is dereferenced.
    pub derefs: usize,
    /// Whether the value, or the target of the reference, is then [converted](Ty::converted).
    pub converts: bool,
}

impl Coercion {
    pub fn applied_to(self, ty: &Ty) -> Ty {
        let ty = (0..self.derefs).fold(ty.clone(), |ty, _| Ty::reference(ty.inner().inner().clone()));
        match ty.kind {
            Kind::Ref if self.converts => ty.map(|array| array.converted().unwrap_or_else(|| array.clone())),
            Kind::NdRange if self.converts => Ty::iterator(ty.inner().clone()),
            _ => ty,
        }
    }
}

#[derive(Default)]
pub struct Table {
    vars: Vec<(Class, Option<Ty>)>,
    /// The variables that have been bound, in order, so that binding can be undone.
    trail: Vec<usize>,
}

impl Table {
    pub fn fresh(&mut self, class: Class) -> Ty {
        self.vars.push((class, None));
        Ty::new(Kind::Var(self.vars.len() as u32 - 1), [])
    }

    /// A number that grows whenever a variable is bound.
    pub fn progress(&self) -> usize {
        self.trail.len()
    }

    /// Unbinds the variables that were bound since `progress` was taken.
    pub fn undo(&mut self, progress: usize) {
        for var in self.trail.drain(progress..) {
            self.vars[var].1 = None;
        }
    }

    fn shallow(&self, ty: &Ty) -> Ty {
        let mut ty = ty;
        while let Kind::Var(var) = ty.kind
            && let Some(bound) = &self.vars[var as usize].1
        {
            ty = bound;
        }
        ty.clone()
    }

    pub fn resolve(&self, ty: &Ty) -> Ty {
        let ty = self.shallow(ty);
        match ty.any(&|kind| matches!(kind, Kind::Var(_))) {
            true => ty.map(|arg| self.resolve(arg)),
            false => ty,
        }
    }

    /// Whether a resolved type is an integer or a float, also when it is not known which.
    pub fn class(&self, ty: &Ty) -> Class {
        match ty.kind {
            Kind::Var(var) => self.vars[var as usize].0,
            Kind::Scalar(scalar) if scalar.ir().is_integer() => Class::Integer,
            Kind::Scalar(scalar) if scalar.ir().is_float() => Class::Float,
            _ => Class::Any,
        }
    }

    /// Whether nothing is known about a resolved type.
    pub fn is_unknown(&self, ty: &Ty) -> bool {
        matches!(ty.kind, Kind::Var(_)) && self.class(ty) == Class::Any
    }

    /// Whether a resolved type is that of a literal which is not yet known to be `i32` or `u8`, say.
    pub fn is_open_number(&self, ty: &Ty) -> bool {
        matches!(ty.kind, Kind::Var(_)) && !self.is_unknown(ty)
    }

    pub fn has_unknown(&self, ty: &Ty) -> bool {
        self.is_unknown(ty) || ty.args.iter().any(|arg| self.has_unknown(arg))
    }

    /// Makes two types equal. If that is impossible, changes nothing and returns `false`.
    pub fn unify(&mut self, a: &Ty, b: &Ty) -> bool {
        let before = self.progress();
        let (a, b) = (self.shallow(a), self.shallow(b));
        let unified = match (a.kind, b.kind) {
            (x, y) if x == y => {
                a.args.len() == b.args.len() && a.args.iter().zip(&*b.args).all(|(a, b)| self.unify(a, b))
            }
            _ => self.bind(&a, &b) || self.bind(&b, &a),
        };
        if !unified {
            self.undo(before);
        }
        unified
    }

    fn bind(&mut self, var: &Ty, ty: &Ty) -> bool {
        let Kind::Var(index) = var.kind else { return false };
        let fits = [Class::Any, self.class(ty)].contains(&self.class(var));
        if !fits || self.resolve(ty).any(&|kind| kind == var.kind) {
            return false;
        }
        // A literal is never generic.
        let is_literal = self.class(var) != Class::Any;
        self.vars[index as usize].1 = Some(if is_literal { ty.seen_as(View::Concrete) } else { ty.clone() });
        self.trail.push(index as usize);
        true
    }

    /// Unifies two types, dereferencing and converting `found` if that is needed.
    pub fn coerce(&mut self, found: &Ty, expected: &Ty) -> Option<Coercion> {
        let found = self.resolve(found);
        let follow = |ty: &&Ty| ty.inner().is_pointer();
        let targets = std::iter::successors(Some(&found).filter(|ty| ty.kind == Kind::Ref), |ty| {
            Some(*ty).filter(follow).map(Ty::inner)
        });
        let most = targets.count().saturating_sub(1);
        let plain = (0..=most).map(|derefs| Coercion { derefs, converts: false });
        plain.chain([Coercion { derefs: most, converts: true }]).find(|it| self.unify(&it.applied_to(&found), expected))
    }

    /// Binds every free variable of `class`.
    pub fn fall_back(&mut self, class: Class, ty: &Ty) {
        for (_, bound) in self.vars.iter_mut().filter(|(other, _)| *other == class) {
            bound.get_or_insert_with(|| ty.clone());
        }
    }
}
