//! Prints a kernel's tree as Rust source. Its integer operators are meant to wrap, as in a release build.

use std::fmt::{self, Display, Formatter};

use crate::buffers::Buffer;
use crate::tree::*;
use crate::ty::Ty;

impl Display for Kernel {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        let mut text = String::new();
        for (index, body) in self.reachable() {
            let inside = inside(body);
            text += &if index + 1 < self.bodies.len() {
                format!("#[func]\nfn helper{index}(mut a: i32, mut b: u32, target: &mut i32) -> i32 {{\n{inside}}}\n")
            } else {
                let buffers = self.buffers().into_iter().map(Buffer::parameter);
                let buffers = buffers.map(|(name, ty)| format!("{name}: &mut {ty}"));
                let plain = NAMES.iter().zip(PARAMETERS).map(|(name, ty)| format!("{name}: {ty}"));
                let params = buffers.chain(plain).collect::<Vec<_>>().join(", ");
                format!("#[kernel]\nfn generated({params}) -> i32 {{\nlet mut tally = 0_i32;\n{inside}}}\n")
            };
        }
        let mut depth = 0;
        for line in text.lines() {
            depth -= usize::from(line.starts_with('}'));
            writeln!(f, "{}{line}", "    ".repeat(depth))?;
            depth += usize::from(line.ends_with('{'));
        }
        Ok(())
    }
}

impl Display for Ty {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        f.write_str(match self {
            Self::Unit => "()",
            Self::Bool => "bool",
            Self::I8 => "i8",
            Self::U8 => "u8",
            Self::I16 => "i16",
            Self::U16 => "u16",
            Self::I32 => "i32",
            Self::U32 => "u32",
            Self::F32 | Self::Tiny => "f32",
        })
    }
}

fn name(id: Id) -> String {
    NAMES.get(id).map_or_else(|| format!("v{id}"), |name| name.to_string())
}

/// The symbol of an operator, or the name of a method.
fn symbol(op: Binary) -> &'static str {
    use Binary::*;
    match op {
        Add => "+",
        Sub => "-",
        Mul => "*",
        Div => "/",
        Rem => "%",
        And => "&",
        Or => "|",
        Xor => "^",
        Shl => "<<",
        Shr => ">>",
        Min => "min",
        Max => "max",
        Eq => "==",
        Ne => "!=",
        Lt => "<",
        Le => "<=",
        Gt => ">",
        Ge => ">=",
        AndThen => "&&",
        OrElse => "||",
    }
}

fn binary(op: Binary, a: &str, b: &str) -> String {
    match op {
        Binary::Min | Binary::Max => format!("{a}.{}({b})", symbol(op)),
        _ => format!("{a} {} {b}", symbol(op)),
    }
}

/// The call of an atomic, whose operand is in the variable `value`.
fn atomic(op: Atomic, place: &Node) -> String {
    let (ty, place) = (place.ty, text(place));
    match op {
        Atomic::Apply(op) => format!("atomic_{}(&mut {place}, value)", format!("{op:?}").to_lowercase()),
        Atomic::Exchange => format!("atomic_exchange(&mut {place}, value)"),
        Atomic::CompareExchange(expected) => {
            format!("atomic_compare_exchange(&mut {place}, {}, value)", text(&Node::constant(ty, expected)))
        }
    }
}

/// The lines that stand between the braces when a node is a body.
fn inside(node: &Node) -> String {
    let line = |node: &Node, is_value: bool| match node.kind {
        _ if is_value => text(node) + "\n",
        Kind::If | Kind::Block(_) | Kind::For(..) | Kind::While(..) | Kind::Par(_) | Kind::Grid(_) | Kind::Inner(_) => {
            text(node) + "\n"
        }
        _ => text(node) + ";\n",
    };
    let parts = if node.kind == Kind::Block(None) { &node.parts } else { std::slice::from_ref(node) };
    parts.iter().map(|part| line(part, part.ty != Ty::Unit)).collect()
}

/// Prints a node as an operand, in brackets if it needs them.
fn tight(node: &Node) -> String {
    let text = text(node);
    match node.kind {
        Kind::Const(_) if !text.starts_with('-') => text,
        Kind::Var(_) | Kind::Slot(..) | Kind::Lane(..) | Kind::Member(_) | Kind::Call(_) | Kind::Wide(..) => text,
        Kind::Binary(Binary::Min | Binary::Max) => text,
        _ => format!("({text})"),
    }
}

/// Prints a node in a position with no operator beside it. Blocks still get brackets, since they could end a statement.
fn loose(node: &Node) -> String {
    if matches!(node.kind, Kind::Block(_) | Kind::Atomic(_)) { tight(node) } else { text(node) }
}

fn text(node: &Node) -> String {
    let (ty, parts) = (node.ty, &node.parts);
    match node.kind {
        Kind::Const(bits) => match ty {
            Ty::Unit => "()".into(),
            Ty::Bool => (bits != 0).to_string(),
            Ty::F32 | Ty::Tiny => format!("{:?}_f32", f32::from_bits(bits)),
            _ if ty.is_signed() => format!("{}_{ty}", bits as i32),
            _ => format!("{bits}_{ty}"),
        },
        Kind::Var(id) => name(id),
        Kind::Slot(id, len) => format!("{}[{} as u32 as usize % {len}]", name(id), tight(&parts[0])),
        Kind::Lane(id, _) => format!("{}[{} as usize]", name(id), tight(&parts[0])),
        Kind::Member(column) => {
            let slot = parts.last().filter(|_| column.words > 1);
            let slot =
                slot.map_or(String::new(), |slot| format!("[{} as u32 as usize % {}]", tight(slot), column.words));
            format!("{}{}{slot}", element(node), column.member)
        }
        Kind::Target => "*target".into(),
        Kind::Unary(op) => {
            let x = tight(&parts[0]);
            match op {
                Unary::Neg => format!("-{x}"),
                Unary::Not => format!("!{x}"),
                Unary::Abs => format!("{x}.abs()"),
                Unary::Floor => format!("{x}.floor()"),
                Unary::Trunc => format!("{x}.trunc()"),
                Unary::CountOnes => format!("{x}.count_ones()"),
                Unary::LeadingZeros => format!("{x}.leading_zeros()"),
                Unary::TrailingZeros => format!("{x}.trailing_zeros()"),
                Unary::Saturate => format!("({x} * 1073741824.0) as {ty}"),
            }
        }
        Kind::Binary(op) => binary(op, &tight(&parts[0]), &tight(&parts[1])),
        Kind::Wide(op, is_signed) => {
            let [a, b] =
                [0, 1].map(|part| format!("({} as {})", tight(&parts[part]), if is_signed { "i64" } else { "u64" }));
            format!(
                "({{ let wide = {}; (wide ^ (wide >> 32)) as i32 }})",
                binary(op, &format!("({a} * {STRETCH})"), &b)
            )
        }
        Kind::Cast if ty == Ty::Tiny => format!("f32::from_bits({} as u32 & {TINY_BITS:#X})", tight(&parts[0])),
        Kind::Cast if parts[0].ty == Ty::Tiny => format!(
            "({{ let tiny = {}; tiny.abs().to_bits() as i32 + 3 * tiny.floor() as i32 + 5 * tiny.ceil() as i32 }})",
            loose(&parts[0])
        ),
        Kind::Cast => format!("{} as {ty}", tight(&parts[0])),
        Kind::If => match inside(&parts[2]) {
            otherwise if otherwise.is_empty() => format!("if {} {{\n{}}}", loose(&parts[0]), inside(&parts[1])),
            otherwise => format!("if {} {{\n{}}} else {{\n{otherwise}}}", loose(&parts[0]), inside(&parts[1])),
        },
        Kind::Match => {
            let arms = ["0", "1..=3 | 7", "_"].iter().zip(&parts[1..]);
            let arms: String = arms.map(|(pattern, arm)| format!("{pattern} => {{\n{}}}\n", inside(arm))).collect();
            format!("match {} {{\n{arms}}}", loose(&parts[0]))
        }
        Kind::Block(None) => format!("{{\n{}}}", inside(node)),
        Kind::Block(Some(label)) => {
            format!("'l{label}: {{\n{}}}", inside(&Node { kind: Kind::Block(None), ..node.clone() }))
        }
        Kind::Call(helper) => {
            format!("helper{helper}({}, {}, &mut {})", loose(&parts[1]), loose(&parts[2]), text(&parts[0]))
        }
        Kind::Atomic(op) => {
            let end = if ty == Ty::Unit { ";" } else { "" };
            format!("{{ let value = {}; {}{end} }}", loose(&parts[1]), atomic(op, &parts[0]))
        }
        Kind::Tally(op) => {
            let new = match op {
                Atomic::Apply(op) => binary(op, "old", "value"),
                Atomic::Exchange => "value".into(),
                Atomic::CompareExchange(expected) => {
                    format!("if old == {} {{ value }} else {{ old }}", text(&Node::constant(parts[0].ty, expected)))
                }
            };
            format!(
                "{{\nlet value = {};\nlet old = {};\nlet (old, new) = (old as i32, ({new}) as i32);\n\
                 tally += new * new - old * old;\n}}",
                loose(&parts[1]),
                atomic(op, &parts[0])
            )
        }
        Kind::Assign => format!("{} = {}", text(&parts[0]), loose(&parts[1])),
        Kind::Update(op @ (Binary::Min | Binary::Max)) => {
            format!("{} = {}", text(&parts[0]), binary(op, &tight(&parts[0]), &loose(&parts[1])))
        }
        Kind::Update(op) => format!("{} {}= {}", text(&parts[0]), symbol(op), loose(&parts[1])),
        Kind::Copy => format!("{} = {}", element(&parts[0]), element(&parts[1])),
        Kind::Let(id) => format!("let mut {} = {}", name(id), loose(&parts[0])),
        Kind::Array(id, len) if parts.len() == 1 => format!("let mut {} = [{}; {len}]", name(id), loose(&parts[0])),
        Kind::Array(id, _) => {
            format!("let mut {} = [{}]", name(id), parts.iter().map(loose).collect::<Vec<_>>().join(", "))
        }
        Kind::For(id, order) => {
            let (start, end) = (tight(&parts[0]), tight(&parts[1]));
            let range = match order {
                Order::Up => format!("{start}..{end}"),
                Order::Inclusive => format!("{start}..={end}"),
                Order::Down => format!("({start}..{end}).rev()"),
                Order::EverySecond => format!("({start}..{end}).step_by(2)"),
            };
            format!("'l{id}: for v{id} in {range} {{\n{}}}", inside(&parts[2]))
        }
        Kind::While(id, turns, is_loop) => {
            let condition = format!("v{id} < {turns} && {}", tight(&parts[0]));
            let head = match is_loop {
                true => format!("loop {{\nif !({condition}) {{ break 'l{id}; }}"),
                false => format!("while {condition} {{"),
            };
            format!("let mut v{id} = 0_i32;\n'l{id}: {head}\nv{id} += 1;\n{}}}", inside(&parts[1]))
        }
        Kind::Par(id) => {
            format!("'l{id}: for v{id} in par({}..{}) {{\n{}}}", tight(&parts[0]), tight(&parts[1]), inside(&parts[2]))
        }
        Kind::Inner(id) => format!("'l{id}: for v{id} in par(0..{}) {{\n{}}}", tight(&parts[0]), inside(&parts[1])),
        Kind::Grid(id) => format!(
            "'l{id}: for at in par(ndrange(ivec2({}, {}), ivec2(rows, cols))) {{\nlet (v{id}, v{}) = (at.x, at.y);\n{}}}",
            loose(&parts[0]),
            loose(&parts[1]),
            id + 1,
            inside(&parts[2])
        ),
        Kind::Break(label) if parts.is_empty() => format!("break 'l{label}"),
        Kind::Break(label) => format!("break 'l{label} {}", tight(&parts[0])),
        Kind::Continue(label) => format!("continue 'l{label}"),
        Kind::Return => format!("return {}", loose(&parts[0])),
        Kind::Assert => format!("assert!({})", loose(&parts[0])),
    }
}

/// The whole element that a member is in.
fn element(member: &Node) -> String {
    let Kind::Member(column) = member.kind else { unreachable!("only a member has an element") };
    let (name, parts) = (column.buffer.parameter().0, &member.parts);
    match column.buffer {
        Buffer::Total => format!("(**{name})"),
        Buffer::Grid => format!("{name}[[{}, {}]]", loose(&parts[0]), loose(&parts[1])),
        _ => format!("{name}[{}]", loose(&parts[0])),
    }
}
