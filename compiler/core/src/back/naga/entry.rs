//! The entry point: reads the launch's words, and runs an invocation's iterations.

use naga::{
    AddressSpace, BinaryOperator as B, BuiltIn, GlobalVariable, Handle, Scalar, StructMember, TypeInner, VectorSize,
};

use super::shape::{self, ShapeArithmetic};
use super::{Binding, Code, Expr, Spread, Writer, follows_fault, indirect, launch};
use crate::ir::{Arithmetic, Binary, Memory, Op, Type};
use crate::passes::workgroups::WorkgroupPlan;
use crate::{Program, Task};

const QUAD: TypeInner = TypeInner::Vector { size: VectorSize::Quad, scalar: Scalar::U32 };

impl Code {
    /// Loads words of a uniform buffer, which holds them in vectors of four.
    fn uniform_words(&mut self, global: Handle<GlobalVariable>, words: std::ops::Range<usize>) -> Vec<Expr> {
        words.map(|index| self.load_part(global, &[index / 4, index % 4])).collect()
    }

    pub(super) fn launch_words(&mut self, count: usize, are_immediate: bool) -> Vec<Expr> {
        if !are_immediate {
            let ty = self.array(QUAD, Some(count.div_ceil(4)));
            let global = self.global("launch", AddressSpace::Uniform, Some((1, 0)), ty);
            return self.uniform_words(global, 0..count);
        }
        // The words are members of a struct, because Direct3D would pad the elements of an array.
        let (ty, span) = (self.ty(TypeInner::Scalar(Scalar::U32)), 4 * count as u32);
        let member = |index| StructMember { name: Some(format!("word{index}")), ty, binding: None, offset: 4 * index };
        let ty = self.ty(TypeInner::Struct { members: (0..count as u32).map(member).collect(), span });
        let global = self.global("launch", AddressSpace::Immediate, None, ty);
        (0..count).map(|index| self.load_part(global, &[index])).collect()
    }

    pub(super) fn all_below(&mut self, indices: &[Expr], limits: &[Expr]) -> Expr {
        let tests =
            Vec::from_iter(indices.iter().zip(limits).map(|(&index, &limit)| self.binary(B::Less, index, limit)));
        tests[1..].iter().fold(tests[0], |all, &holds| self.binary(B::And, all, holds))
    }
}

impl Writer<'_> {
    /// Emits the entry point. `index` is the task's place in the program.
    pub(super) fn entry(&mut self, mut words: Vec<Expr>, program: &Program, index: usize) {
        let (task, body) = (&program.tasks[index], &self.task.function.body);
        if task.grid.is_some() {
            let ty = self.code.array(QUAD, Some(indirect::WORDS / 4));
            let global = self.bind(Binding::Size, "size", ty);
            let size = self.code.uniform_words(global, indirect::SHAPE..indirect::SHAPE + 1 + task.rank);
            words[launch::SHAPE..launch::VALUES + task.rank].copy_from_slice(&size);
        }
        for (&param, &word) in body.params[self.task.rank..].iter().zip(&words[launch::VALUES + task.rank..]) {
            let value = self.code.decode(word, Type::U32, param.ty);
            self.define(&[param], [value]);
        }
        // After a fault an indirect dispatch has no workgroups, so it need not look at the fault record.
        let runs =
            (task.grid.is_none() && follows_fault(program, index, self.options)).then(|| self.launch_is_fault_free());
        match task.rank {
            0 => self.serial(runs, program, program.tasks.get(index + 1).filter(|next| next.grid.is_some())),
            rank if self.team.is_some() => self.tile(runs, words[launch::SHAPE], &words[launch::VALUES..][..rank]),
            rank => self.rounds(runs, words[launch::SHAPE], &words[launch::VALUES..][..rank]),
        }
        self.publish();
    }

    /// Emits a serial task, under the condition `runs` if there is one. It ends by planning the dispatch of the `next`
    /// task.
    fn serial(&mut self, runs: Option<Expr>, program: &Program, next: Option<&Task>) {
        let size = next.map(|_| {
            let ty = self.code.array(TypeInner::Scalar(Scalar::U32), Some(indirect::WORDS));
            self.bind(Binding::NextSize, "size", ty)
        });
        if runs.is_some() {
            if let Some(size) = size {
                let zero = self.code.word(0);
                let columns = self.code.element(size, zero);
                self.code.store(columns, zero);
            }
            self.code.open();
        }
        self.block(&self.task.function.body);
        if self.retries {
            self.require_loops_left();
        }
        if let Some((next, size)) = next.zip(size) {
            self.plan_next_dispatch(program, next, size);
        }
        if let Some(runs) = runs {
            self.code.close_if(runs);
        }
    }

    /// The invocation's iterations, and its number in its workgroup. All the invocations of a team have the same iteration.
    pub(super) fn share(&mut self, shape: Expr, rank: usize) -> (shape::Share<Expr>, Expr) {
        let code = &mut self.code;
        let (group, lane) = (code.builtin(BuiltIn::WorkGroupId), code.builtin(BuiltIn::LocalInvocationIndex));
        let group = [0, 1, 2].map(|axis| code.member(group, axis));
        let place = if self.team.is_some() { code.word(0) } else { lane };
        self.lane = Some(lane);
        (shape::share(code, (rank, self.spread), shape, group, place), lane)
    }

    /// Emits a `par` loop, which has no iterations unless `runs` holds.
    fn rounds(&mut self, runs: Option<Expr>, shape: Expr, extents: &[Expr]) {
        let (body, (share, lane)) = (&self.task.function.body, self.share(shape, extents.len()));
        self.start_reductions(lane, share.round_bits);
        let in_range = self.code.all_below(&share.first, extents);
        let starts = runs.map_or(in_range, |runs| self.code.binary(B::And, in_range, runs));
        self.code.open();
        if self.plan.round_bits == 0 {
            self.define(&body.params, share.first);
            self.block(body);
        } else {
            // The round counts as one more axis.
            let code = &mut self.code;
            let limits = [extents, &[code.power(share.round_bits)]].concat();
            let [first, steps] =
                [(share.first, 0), (share.steps, 1)].map(|(axes, n)| [axes, vec![code.word(n)]].concat());
            let variables = Vec::from_iter(first.iter().map(|_| code.scalar_variable(Type::U32)));
            variables.iter().zip(first).for_each(|(&variable, index)| code.store(variable, index));
            self.looped(|s| {
                let indices = Vec::from_iter(variables.iter().map(|&variable| s.code.load(variable)));
                s.define(&body.params[..extents.len()], indices.iter().copied());
                s.block(body);
                let next = Vec::from_iter(
                    indices.iter().zip(&steps).map(|(&index, &step)| s.code.binary(B::Add, index, step)),
                );
                variables.iter().zip(&next).for_each(|(&variable, &index)| s.code.store(variable, index));
                s.code.all_below(&next, &limits)
            });
        }
        self.code.close_if(starts);
        self.finish_reductions(lane);
        if self.retries {
            self.require_loops_left();
        }
    }

    /// Plans the dispatch of the next task from the extents that this one has put in the frame.
    /// After a fault it has no workgroups.
    fn plan_next_dispatch(&mut self, program: &Program, next: &Task, size: Handle<GlobalVariable>) {
        let (insts, store) = (&self.task.function.body.insts, Op::Store(Memory::Buffer(program.frame())));
        let stored = |word| insts.iter().rfind(|inst| inst.op == store && inst.constant_word() == Some(word));
        let words = next.grid.iter().flat_map(|grid| grid.0..).take(next.rank);
        let extents = self.values(&Vec::from_iter(words.map(|word| stored(word).expect("`split` stores it").args[2])));
        let code = &mut self.code;

        let (least, is_fault_free, zero) =
            (code.fold(Binary::Min, &extents), self.report.is_fault_free(code), code.word(0));
        let least = code.select(is_fault_free, least, zero);
        let raised = Vec::from_iter(extents.iter().map(|&extent| code.with(Binary::Max, extent, 1)));
        let (shape, groups) = shape::plan(code, &raised, Spread::new(next, &WorkgroupPlan::of(next, &program.buffers)));
        let groups = groups.map(|count| code.pick((least, Binary::Eq, zero), zero, count));
        for (index, word) in (0..).zip(groups.into_iter().chain([shape]).chain(extents)) {
            let index = code.word(index);
            let pointer = code.element(size, index);
            code.store(pointer, word);
        }
    }
}
