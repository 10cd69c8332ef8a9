//! Interprets a smooth kernel in `f64`, and takes central differences of it.

use super::tree::*;

/// Inputs this near to a kink or a jump are refused, since `f32` might fall on its other side.
const LEAST_MARGIN: f64 = 2e-3;
/// Kernels with larger values, or with slopes beyond these bounds, lose too many digits in `f32`.
const LARGEST_VALUE: f64 = 50.0;
const SLOPES: std::ops::Range<f64> = 0.1..200.0;
/// The most statements that a case may run.
const MOST_WORK: u32 = 20_000;

/// The gradient of the last launch's result, unless the case is too near a kink or too ill conditioned.
pub fn gradient(kernel: &Kernel, inputs: &[f64], rounds: i32, launches: u32) -> Option<Vec<f64>> {
    let run = |inputs: &[f64]| {
        let (&argument, elements) = inputs.split_last().expect("it has the argument");
        let fields = elements.chunks(elements.len() / FIELDS).map(Vec::from).collect();
        let (variables, integers) = (vec![Vec::new(); kernel.variables], vec![0; kernel.variables]);
        let mut machine = Machine { fields, variables, integers, argument, rounds, work: 0 };
        (0..launches).try_fold(0.0, |_, _| machine.block(&kernel.body).and_then(|_| machine.float(&kernel.result)))
    };
    let differences = |shift: f64| {
        let slope = |index: usize| {
            let moved = |step| {
                Vec::from_iter((0..).zip(inputs).map(|(at, x)| x + shift + if at == index { step } else { 0.0 }))
            };
            Some((run(&moved(1e-7))? - run(&moved(-1e-7))?) / 2e-7)
        };
        (0..inputs.len()).map(slope).collect::<Option<Vec<f64>>>()
    };
    // A shift of some roundings of `f32` must leave the gradient much as it is.
    let (gradient, shifted) = (differences(0.0)?, differences(1e-6)?);
    let steepest = gradient.iter().fold(0.0, |most, slope| slope.abs().max(most));
    let is_steady = gradient.iter().zip(shifted).all(|(a, b)| (a - b).abs() < 1e-4 * steepest);
    (SLOPES.contains(&steepest) && is_steady).then_some(gradient)
}

/// Each method gives `None` if the case is refused.
struct Machine {
    fields: Vec<Vec<f64>>,
    /// A float is held as an array of one.
    variables: Vec<Vec<f64>>,
    integers: Vec<i32>,
    argument: f64,
    rounds: i32,
    work: u32,
}

fn clear_of_kink(margin: f64) -> Option<()> {
    (margin.abs() > LEAST_MARGIN).then_some(())
}

impl Machine {
    /// Says whether the block has ended with `break`.
    fn block(&mut self, block: &[Statement]) -> Option<bool> {
        for statement in block {
            self.work = Some(self.work + 1).filter(|&work| work < MOST_WORK)?;
            match statement {
                Statement::Let(x, value) => self.variables[*x] = vec![self.float(value)?],
                Statement::Array(r, len, value) => self.variables[*r] = vec![self.float(value)?; *len as usize],
                Statement::Set(place, value) => *self.place(place)? = self.float(value)?,
                Statement::Add(place, value) => *self.place(place)? += self.float(value)?,
                Statement::If(test, then, other) => {
                    let side = if self.test(test)? { then } else { other };
                    if self.block(side)? {
                        return Some(true);
                    }
                }
                Statement::Loop(kind, i, end, body) => self.repeat(*kind, *i, end, body)?,
                Statement::Break(test) if self.test(test)? => return Some(true),
                Statement::Break(_) => {}
                Statement::Swap(a, b) => self.fields.swap(*a, *b),
            }
        }
        Some(false)
    }

    fn repeat(&mut self, kind: Loop, counter: usize, end: &Integer, body: &[Statement]) -> Option<()> {
        for round in 0..self.integer(end)? {
            self.integers[counter] = round;
            let excess = if let Loop::While(x) = kind { self.variables[x][0].powi(2) - WHILE_BELOW } else { -1.0 };
            clear_of_kink(excess)?;
            if excess > 0.0 || self.block(body)? {
                break;
            }
        }
        Some(())
    }

    fn place(&mut self, place: &Place) -> Option<&mut f64> {
        let (index, all) = match place {
            Place::Variable(x) => (0, &mut self.variables[*x]),
            Place::Element(r, index) => (self.integer(index)?, &mut self.variables[*r]),
            Place::Field(field, index) => (self.integer(index)?, &mut self.fields[*field]),
        };
        Some(&mut all[index as usize])
    }

    fn integer(&mut self, integer: &Integer) -> Option<i32> {
        Some(match integer {
            Integer::Constant(value) => *value,
            Integer::Variable(i) => self.integers[*i],
            Integer::Len => self.fields[0].len() as i32,
            Integer::Rounds => self.rounds,
            Integer::Wrapped(a, parts) => {
                (a * self.integer(&parts[0])? + self.integer(&parts[1])?) % self.integer(&parts[2])?
            }
            Integer::Part(value) => {
                let scaled = 1.49 * (self.float(value)?.sin() + 1.0);
                clear_of_kink(scaled - scaled.round()).map(|()| scaled as i32)?
            }
        })
    }

    fn test(&mut self, test: &Test) -> Option<bool> {
        match test {
            Test::Even(value) => Some(self.integer(value)? % 2 == 0),
            Test::Less(a, b) => {
                let difference = self.float(a)? - self.float(b)?;
                clear_of_kink(difference).map(|()| difference < 0.0)
            }
        }
    }

    fn float(&mut self, float: &Float) -> Option<f64> {
        let value = match float {
            Float::Constant(value) => f64::from(*value),
            Float::Argument => self.argument,
            Float::Read(place) => *self.place(place)?,
            Float::Call(function, operands) => {
                let mut values = [0.0; 3];
                for (value, operand) in values.iter_mut().zip(operands) {
                    *value = self.float(operand)?;
                }
                clear_of_kink((function.margin)(values)).map(|()| (function.value)(values))?
            }
            Float::Choose(parts) => {
                let side = if self.test(&parts.0)? { &parts.1 } else { &parts.2 };
                self.float(side)?
            }
        };
        (value.abs() < LARGEST_VALUE).then_some(value)
    }
}
