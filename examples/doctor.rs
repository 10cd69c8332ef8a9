//! Prints what this machine has, which backend Eddy would choose, and why.

fn main() {
    print!("{}", bevy_eddy::describe_machine());
}
