use super::prelude::*;

#[derive(Element, Clone, Copy, Default)]
pub struct Ball {
    pub centre: Vec2,
    pub radius: f32,
}

#[derive(Element, Clone, Copy, PartialEq)]
pub enum Phase {
    Solid,
    Liquid,
    Gas,
}

#[derive(Element, Clone, Copy)]
pub struct Pair<T: Element> {
    pub first: T,
    pub second: T,
}

#[derive(Element, Clone, Copy)]
pub enum Load {
    Idle,
    Push(f32),
    Twist { arm: f32, force: f32 },
}

#[derive(Element, Clone, Copy)]
pub enum Slot<T> {
    Vacant,
    Taken(T),
}

#[func]
impl Ball {
    pub fn width(&self) -> f32 {
        self.radius * 2.0
    }
}

#[func]
impl<T: Element> Pair<T> {
    pub fn pick(self) -> T {
        self.first
    }
}

#[func]
pub trait Weigh {
    fn mass(&self) -> f32;

    fn weight(&self) -> f32 {
        self.mass() * 10.0
    }
}

#[func]
impl Weigh for Ball {
    fn mass(&self) -> f32 {
        self.radius + 3.0
    }
}

#[func]
pub fn area(radius: f32) -> f32 {
    radius * radius * 3.0
}

/// The game's glob does not import this, so there it is glam's.
#[func]
fn vec4(x: f32) -> f32 {
    x
}
