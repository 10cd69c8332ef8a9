//! Automatic differentiation, in forward and in reverse mode.
//!
//! The pass takes a whole kernel, after its variables are promoted and before its fields are laid out, and gives another
//! kernel that goes through the usual pipeline. So no backend knows of derivatives.
//!
//! A value is *active* if it is a float that depends on an input. Each active buffer gets a *shadow*: a buffer of the same
//! layout, which holds each word's derivative at that word's address. A sparse field's shadow shares the field's tree.
//!
//! | file | job |
//! |---|---|
//! | `prepare` | Reduces the kernel to fewer forms of loops and atomics |
//! | `activity` | Finds what is active, and where a derivative is lost |
//! | `rules` | The derivative of each arithmetic operation |
//! | `interface` | The parameters and buffers that a derived kernel has beside those of the original |
//! | `tangent` | Forward mode |
//! | `plan` | Decides which values the reverse sweep computes again, and which it has saved |
//! | `stack` | The memory for the saved values |
//! | `saving`, `adjoint` | The two sweeps of reverse mode |

mod activity;
mod adjoint;
mod interface;
mod plan;
mod prepare;
mod rules;
mod saving;
mod stack;
mod tangent;

use std::fmt;

use activity::Activity;
pub use activity::{Dependence, Marks};
pub use interface::{Argument, Request, Sizes};
use plan::Plan;
pub use stack::STACK_IS_FULL;

use crate::ir::{Binary, Function, Op};
use crate::program::Lowered;
use crate::{Observer, Options, Program};

/// One of the kernels that are derived from another.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Sweep {
    /// Runs the kernel, and carries the derivatives in the shadows along with the values.
    Tangent,
    /// Runs the kernel, and pushes what [`Self::Adjoint`] needs onto a stack.
    Saving,
    /// Pops that, and turns the shadows from gradients by the kernel's outputs into gradients by its inputs.
    ///
    /// It takes each buffer and shadow in the place where [`Self::Saving`] left it. Those that the kernel only reads must
    /// hold what they held then. The others are scratch memory.
    Adjoint,
}

/// The suffix of the derived kernel's name.
impl fmt::Display for Sweep {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&format!("{self:?}").to_lowercase())
    }
}

/// A kernel in the form from which its derivatives are made.
pub struct Differentiable(Lowered);

impl Differentiable {
    pub(crate) fn new(lowered: Lowered) -> Self {
        let function = prepare::prepare(&choose_operand(lowered.function, &[Binary::IfDerived], 1));
        Self(Lowered { function, ..lowered })
    }

    /// What the buffers and the result depend on after a launch, given the marks of the argument buffers and of the
    /// argument words before it. Words beyond the end of the list have no marks.
    pub fn dependence(&self, buffers: &[Marks], words: &[Marks]) -> Dependence {
        Activity::of(&self.0, buffers, words).dependence(&self.0)
    }

    /// Compiles one of the derived kernels.
    pub fn derive(&self, sweep: Sweep, request: &Request, options: Options, observer: Observer) -> Program {
        let (source, activity) = (&self.0, Activity::requested(&self.0, request));
        let derived = match sweep {
            Sweep::Tangent => tangent::tangent(source, request, &activity),
            Sweep::Saving => saving::saving(source, request, &Plan::new(source, request, &activity)),
            Sweep::Adjoint => adjoint::adjoint(source, request, &Plan::new(source, request, &activity)),
        };
        super::pipeline(derived, options, observer)
    }
}

/// Makes dead code of what only derivatives need.
pub fn drop_derivatives(function: Function) -> Function {
    choose_operand(function, &[Binary::WithDerivative, Binary::IfDerived], 0)
}

/// Replaces each of `ops` by a copy of one of its operands.
fn choose_operand(mut function: Function, ops: &[Binary], operand: usize) -> Function {
    function.body.walk_mut(&mut |inst| {
        if matches!(inst.op, Op::Binary(op) if ops.contains(&op)) {
            (inst.op, inst.args) = (Op::Bitcast, inst.args[operand..=operand].into());
        }
    });
    function
}
