//! Makes a failing kernel smaller, one greedy step at a time.

use crate::data::Inputs;
use crate::tree::*;
use crate::ty::Ty;

/// Returns a kernel and inputs for which `fails` is still true, and which no single step can make smaller.
pub fn shrink(
    mut kernel: Kernel,
    mut inputs: Inputs,
    mut fails: impl FnMut(&Kernel, &Inputs) -> bool,
) -> (Kernel, Inputs) {
    loop {
        let mut has_shrunk = false;
        while let Some(smaller) = smaller_inputs(inputs).find(|smaller| fails(&kernel, smaller)) {
            inputs = smaller;
        }
        for body in (0..kernel.bodies.len()).rev() {
            let mut position = 0;
            while kernel.reachable().iter().any(|&(index, _)| index == body)
                && let Some(path) = paths(&kernel.bodies[body]).get(position)
            {
                let changed = |node| {
                    let mut changed = kernel.clone();
                    *path.iter().fold(&mut changed.bodies[body], |node, &part| &mut node.parts[part]) = node;
                    changed
                };
                let node = path.iter().fold(&kernel.bodies[body], |node, &part| &node.parts[part]);
                match simpler(node).into_iter().map(changed).find(|other| is_scoped(other) && fails(other, &inputs)) {
                    Some(smaller) => (kernel, has_shrunk) = (smaller, true),
                    None => position += 1,
                }
            }
        }
        if !has_shrunk {
            return (kernel, inputs);
        }
    }
}

fn smaller_inputs(inputs: Inputs) -> impl Iterator<Item = Inputs> {
    let Inputs { rows, cols, .. } = inputs;
    let sizes = [(1, 1), (rows / 2, cols), (rows, cols / 2)].into_iter();
    sizes.filter(move |&(r, c)| (1..rows * cols).contains(&(r * c))).map(move |size| {
        let mut smaller = inputs;
        (smaller.rows, smaller.cols) = size;
        smaller
    })
}

/// The path of part indices to each node that can be replaced, parents first.
fn paths(node: &Node) -> Vec<Vec<usize>> {
    let mut all = vec![Vec::new()];
    for (index, part) in node.parts.iter().enumerate() {
        let below = paths(part).into_iter().skip(usize::from(node.needs_place(index)));
        all.extend(below.map(|path| [vec![index], path].concat()));
    }
    all
}

/// The nodes that could replace a node, the smallest first.
fn simpler(node: &Node) -> Vec<Node> {
    let mut all = Vec::new();
    if node.ty != Ty::Unit && !matches!(node.kind, Kind::Const(_)) {
        let one = if node.ty == Ty::F32 { 1.0_f32.to_bits() } else { 1 };
        all.extend([0, one].map(|bits| Node::constant(node.ty, bits)));
    }
    if let Kind::Block(_) = node.kind {
        for statement in (0..node.parts.len()).rev().filter(|&index| node.parts[index].ty == Ty::Unit) {
            let mut shorter = node.clone();
            shorter.parts.remove(statement);
            all.push(shorter);
        }
    }
    for (_, part) in node.parts.iter().enumerate().filter(|&(index, _)| !node.needs_place(index)) {
        // A value may come from any depth, since the nodes between may be of other types.
        let mut inner = vec![part];
        if node.ty != Ty::Unit {
            inner.extend(part.parts.iter().filter(|_| part.ty != node.ty && !part.needs_place(0)));
        }
        let can_stand = |inner: &&Node| inner.ty == node.ty && !matches!(inner.kind, Kind::Let(_) | Kind::Array(..));
        all.extend(inner.into_iter().filter(can_stand).cloned());
    }
    all
}

/// Whether every variable and label is used only inside the node that declares it.
fn is_scoped(kernel: &Kernel) -> bool {
    kernel.bodies.iter().all(|body| sees_all(body, &mut (0..NAMES.len()).collect()))
}

fn sees_all(node: &Node, visible: &mut Vec<Id>) -> bool {
    let outer = visible.len();
    match node.kind {
        Kind::Var(id) | Kind::Slot(id, _) | Kind::Lane(id, _) | Kind::Break(id) | Kind::Continue(id)
            if !visible.contains(&id) =>
        {
            return false;
        }
        Kind::Block(Some(id)) | Kind::For(id, _) | Kind::While(id, ..) | Kind::Par(id) | Kind::Inner(id) => {
            visible.push(id)
        }
        Kind::Grid(id) => visible.extend([id, id + 1]),
        _ => {}
    }
    let is_scoped = node.parts.iter().all(|part| sees_all(part, visible));
    visible.truncate(outer);
    if let Kind::Let(id) | Kind::Array(id, _) = node.kind {
        visible.push(id);
    }
    is_scoped
}
