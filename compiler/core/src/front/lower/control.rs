//! Lowers branches and jumps.
//!
//! The IR has no jumps. A jump sets its label's flag, and the code between the jump and its label runs under a guard,
//! which is an `if` that tests that no such flag is set. A guard opens after the construct that may jump, and stays
//! open to the end of the enclosing block. So `if a { return; } rest()` becomes `if a { flag = true; } if !flag {
//! rest() }`.

use eddy_syntax::{Arm, ExprKind, PatId};

use super::*;
use crate::ir::Block;

/// The target of a jump: the flag that says whether the jump was taken, and the value that it carries.
pub struct Label {
    flag: LocalId,
    value: Outcome,
}

/// Collects a value that several paths may give.
enum Outcome {
    Plain(Place),
    References(either::Exits),
}

impl Lowerer<'_> {
    pub(super) fn flag(&mut self, value: Value) -> LocalId {
        let flag = self.b.local(vec![value.ty()]);
        self.set(flag, value);
        flag
    }

    pub(super) fn set(&mut self, flag: LocalId, value: Value) {
        self.b.store(Memory::Local(flag), 0_u32.into(), 0_u32.into(), value);
    }

    pub(super) fn get(&mut self, flag: LocalId) -> Value {
        self.b.load(Memory::Local(flag), 0_u32.into(), 0_u32.into(), self.b.locals()[flag.index()][0])
    }

    /// Whether none of [`Self::jumps`] from index `first` on was taken.
    pub(super) fn none_taken(&mut self, first: usize) -> Value {
        let mut flags = self.jumps.split_off(first);
        flags.sort();
        flags.dedup();
        self.jumps.extend(&flags);
        let any = flags.into_iter().fold(false.into(), |any, flag| {
            let taken = self.get(flag);
            self.b.binary(Binary::Or, any, taken)
        });
        self.b.unary(Unary::Not, any)
    }

    /// Puts the rest of the block under a guard against [`Self::jumps`] from index `first` on.
    pub(super) fn guard(&mut self, first: usize) {
        if self.jumps.len() > first {
            let running = self.none_taken(first);
            self.guards.push(running);
            self.b.open();
        }
    }

    /// Runs `lower`, and closes the guards that it opens. Returns whether control can reach its end.
    pub(super) fn contained(&mut self, lower: impl FnOnce(&mut Self) -> Flow) -> Result<bool, Error> {
        let outer = self.guards.len();
        let passes = match lower(self) {
            Ok(()) => true,
            Err(Stop::Diverged) => false,
            Err(Stop::Error(error)) => return Err(error),
        };
        for running in self.guards.split_off(outer).into_iter().rev() {
            let rest = self.b.close(Vec::new());
            self.b.branch(running, rest, Block::default());
        }
        Ok(passes)
    }

    fn outcome(&mut self, ty: &Ty) -> Flow<Outcome> {
        if ty.is_plain() { self.local(ty).map(Outcome::Plain) } else { Ok(Outcome::References(self.exits())) }
    }

    fn give(&mut self, outcome: &mut Outcome, value: Leaves) -> Flow {
        match outcome {
            Outcome::Plain(place) => self.write(place, &value),
            Outcome::References(exits) => {
                self.add_exit(exits, value);
                Ok(())
            }
        }
    }

    fn given(&mut self, outcome: Outcome, ty: &Ty) -> Flow<Leaves> {
        match outcome {
            Outcome::Plain(place) => self.read(&place, ty),
            Outcome::References(exits) => self.exit_value(&exits),
        }
    }

    fn take_label(&mut self, label: LabelId) -> Label {
        self.frame().labels.remove(&label).expect("a jump lies inside its label")
    }

    /// Gives `label` its value, and returns its flag.
    fn leave(&mut self, label: LabelId, value: Leaves) -> Flow<LocalId> {
        let Label { flag, value: mut outcome } = self.take_label(label);
        self.give(&mut outcome, value)?;
        self.frame().labels.insert(label, Label { flag, value: outcome });
        Ok(flag)
    }

    /// Lowers a construct that has a value of type `ty`, and that a jump to `label` can leave.
    pub(super) fn labelled(
        &mut self,
        label: Option<LabelId>,
        ty: &Ty,
        lower: impl FnOnce(&mut Self) -> Flow<Leaves>,
    ) -> Flow<Leaves> {
        let Some(label) = label else { return lower(self) };
        let (flag, value, first) = (self.flag(false.into()), self.outcome(ty)?, self.jumps.len());
        self.frame().labels.insert(label, Label { flag, value });
        let passes = self.contained(|s| lower(s).and_then(|result| s.leave(label, result)).map(drop))?;
        let value = self.take_label(label).value;
        self.arrive(flag, first, passes)?;
        self.given(value, ty)
    }

    pub(super) fn jump(&mut self, label: LabelId, value: Option<ExprId>) -> Flow<Leaves> {
        let value = value.map_or(Ok(Vec::new()), |value| self.expr(value))?;
        let flag = self.leave(label, value)?;
        self.go_to(flag).map(|()| Vec::new())
    }

    /// Jumps to the label that has this flag.
    pub(super) fn go_to(&mut self, flag: LocalId) -> Flow {
        self.set(flag, true.into());
        self.jumps.push(flag);
        Err(Stop::Diverged)
    }

    /// Lowers code that has no value, and that can be left by going to the flag which it is given.
    pub(super) fn leavable(&mut self, lower: impl FnOnce(&mut Self, LocalId) -> Flow) -> Flow {
        let (flag, first) = (self.flag(false.into()), self.jumps.len());
        let passes = self.contained(|s| lower(s, flag))?;
        self.arrive(flag, first, passes)
    }

    /// Ends the construct of the label that has this flag. Its jumps are [`Self::jumps`] from index `first` on.
    fn arrive(&mut self, flag: LocalId, first: usize, passes: bool) -> Flow {
        if !passes && !self.jumps.contains(&flag) {
            return Err(Stop::Diverged);
        }
        self.jumps.retain(|&other| other != flag);
        self.guard(first);
        Ok(())
    }

    pub(super) fn branch(
        &mut self,
        condition: Value,
        then: impl FnOnce(&mut Self) -> Flow,
        otherwise: impl FnOnce(&mut Self) -> Flow,
    ) -> Flow {
        if let Some(constant) = condition.constant() {
            return if constant.bits != 0 { then(self) } else { otherwise(self) };
        }
        let first = self.jumps.len();
        let (then, then_passes) = self.side(then)?;
        let (otherwise, otherwise_passes) = self.side(otherwise)?;
        self.b.branch(condition, then, otherwise);
        if !then_passes && !otherwise_passes {
            return Err(Stop::Diverged);
        }
        self.guard(first);
        Ok(())
    }

    fn side(&mut self, lower: impl FnOnce(&mut Self) -> Flow) -> Flow<(Block, bool)> {
        self.b.open();
        let passes = self.contained(lower)?;
        Ok((self.b.close(Vec::new()), passes))
    }

    /// Lowers a branch whose sides both give a value of type `ty`.
    pub(super) fn choose(
        &mut self,
        condition: Value,
        ty: &Ty,
        then: impl FnOnce(&mut Self) -> Flow<Leaves>,
        otherwise: impl FnOnce(&mut Self) -> Flow<Leaves>,
    ) -> Flow<Leaves> {
        if let Some(constant) = condition.constant() {
            return if constant.bits != 0 { then(self) } else { otherwise(self) };
        }
        if !ty.is_plain() {
            return self.choose_any(condition, then, otherwise);
        }
        let result = self.local(ty)?;
        self.branch(
            condition,
            |s| then(s).and_then(|value| s.write(&result, &value)),
            |s| otherwise(s).and_then(|value| s.write(&result, &value)),
        )?;
        self.read(&result, ty)
    }

    pub(super) fn conditional(
        &mut self,
        condition: ExprId,
        then: ExprId,
        otherwise: Option<ExprId>,
        ty: &Ty,
    ) -> Flow<Leaves> {
        let otherwise = |s: &mut Self| otherwise.map_or(Ok(Vec::new()), |otherwise| s.expr(otherwise));
        let instance = self.instance();
        let ast = &instance.definition.ast;
        if matches!(ast[condition].kind, ExprKind::And(..)) && binds(ast, condition) {
            return self.if_all(true.into(), condition, then, otherwise, ty);
        }
        let condition = self.scalar(condition)?;
        self.choose(condition, ty, |s| s.expr(then), otherwise)
    }

    /// Lowers `if first && condition`. What a `let` in the condition binds must stay in scope, so its tests nest.
    fn if_all(
        &mut self,
        first: Value,
        condition: ExprId,
        then: ExprId,
        otherwise: impl FnOnce(&mut Self) -> Flow<Leaves>,
        ty: &Ty,
    ) -> Flow<Leaves> {
        let mut chain = vec![condition];
        while let ExprKind::And(a, b) = self.instance().definition.ast[chain[0]].kind {
            chain.splice(..1, [a, b]);
        }
        let (mut result, taken) = (self.outcome(ty)?, self.flag(false.into()));
        let mut body = |s: &mut Self| {
            s.set(taken, true.into());
            s.expr(then).and_then(|value| s.give(&mut result, value))
        };
        self.branch(first, |s| s.chain(&chain, &mut body), |_| Ok(()))?;
        let taken = self.get(taken);
        self.choose(taken, ty, |s| s.given(result, ty), otherwise)
    }

    fn chain(&mut self, tests: &[ExprId], then: &mut dyn FnMut(&mut Self) -> Flow) -> Flow {
        let Some((&first, rest)) = tests.split_first() else { return then(self) };
        let first = self.scalar(first)?;
        self.branch(first, |s| s.chain(rest, then), |_| Ok(()))
    }

    pub(super) fn arms(&mut self, arms: &[Arm], value: &Place, value_ty: &Ty, ty: &Ty) -> Flow<Leaves> {
        let instance = self.instance();
        let ast = &instance.definition.ast;
        // If a guard fails, Rust tries it again with the variables of the next side of a `|`.
        let sides = |arm: &Arm| if arm.guard.is_some() { pat::choices(ast, arm.pat) } else { vec![Vec::new()] };
        let arms = Vec::from_iter(arms.iter().flat_map(|arm| sides(arm).into_iter().map(move |sides| (arm, sides))));
        self.first_arm(&arms, value, value_ty, ty)
    }

    fn first_arm(&mut self, arms: &[(&Arm, Vec<PatId>)], value: &Place, value_ty: &Ty, ty: &Ty) -> Flow<Leaves> {
        let Some(((arm, sides), rest)) = arms.split_first() else { return Err(Stop::Diverged) };
        self.frame().sides.clone_from(sides);
        let mut matches = self.pat(arm.pat, value.clone(), value_ty, false)?;
        self.frame().sides.clear();
        if let Some(guard) = arm.guard {
            let instance = self.instance();
            if binds(&instance.definition.ast, guard) {
                return self.if_all(matches, guard, arm.body, |s| s.first_arm(rest, value, value_ty, ty), ty);
            }
            matches =
                words(&self.choose(matches, instance.ty(guard), |s| s.expr(guard), |_| Ok(leaves([false.into()])))?)[0];
        } else if rest.is_empty() && matches != false.into() {
            // rustc has checked that the arms cover everything.
            matches = true.into();
        }
        self.choose(matches, ty, |s| s.expr(arm.body), |s| s.first_arm(rest, value, value_ty, ty))
    }
}

fn binds(ast: &eddy_syntax::Function, condition: ExprId) -> bool {
    match ast[condition].kind {
        ExprKind::And(a, b) => binds(ast, a) || binds(ast, b),
        ref kind => matches!(kind, ExprKind::Matches(..)),
    }
}
