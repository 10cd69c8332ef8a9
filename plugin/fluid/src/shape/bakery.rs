//! Baking one volume's [`Recipe`]s in the background.

use std::collections::HashMap;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, OnceLock, Weak};
use std::time::{Duration, Instant};

use eddy_distance::{Baked, Bounds, Plan};

use super::{Recipe, Role, background};

/// How long one tick waits in all for bakes that it cannot do without. That is enough for small shapes.
const PATIENCE: Duration = Duration::from_millis(6);
/// A bake that is not in use is forgotten after this many ticks.
const MEMORY: u32 = 600;
/// The most ticks on end for which placing fluid waits for bakes, since a shape may never stop changing.
const LONGEST_WAIT: u32 = 600;
/// A wait of this many ticks would look like a fault, so the game is told why.
const NOTABLE_WAIT: u32 = 180;

#[derive(Default)]
pub(crate) struct Bakery {
    /// By the address of their recipe, which the `Weak` keeps from being used again.
    orders: HashMap<usize, (Weak<Recipe>, Vec<Order>)>,
    /// Whether each bake is waited for, so that nothing depends on how long it takes.
    is_deterministic: bool,
    deadline: Option<Instant>,
    /// Whether this tick has left out a shape that the fluid may be resting on.
    lacks_footing: bool,
    /// How many ticks on end have been put off.
    waited: u32,
}

struct Order {
    plan: Plan,
    /// It holds none for a shape with nothing in it. The job gives up if this is dropped before it starts.
    result: Arc<OnceLock<Option<Arc<Baked>>>>,
    /// Whether a tick has had to do without it, and has not been told that it is ready.
    is_overdue: bool,
    idle_ticks: u32,
}

impl Bakery {
    /// Gives whether a bake has become ready that an earlier tick had to do without.
    pub fn begin_tick(&mut self, is_deterministic: bool) -> bool {
        (self.is_deterministic, self.deadline, self.lacks_footing) = (is_deterministic, None, false);
        let mut has_news = false;
        self.orders.retain(|_, (recipe, orders)| {
            orders.retain_mut(|order| {
                let is_ready = order.result.get().is_some();
                has_news |= is_ready && std::mem::take(&mut order.is_overdue);
                let is_in_use = order.baked().is_some_and(|baked| Arc::strong_count(baked) > 1);
                order.idle_ticks = if is_in_use || !is_ready { 0 } else { order.idle_ticks + 1 };
                order.idle_ticks < MEMORY
            });
            recipe.strong_count() > 0 && !orders.is_empty()
        });
        has_news
    }

    /// Whether this tick must be put off. A body can fall into fluid without its shape for a few ticks, and a stand-in
    /// keeps fluid where it is. But a tick that `is_placing` fluid needs every shape as it will be.
    pub fn must_wait(&mut self, is_placing: bool) -> bool {
        let is_busy = || self.orders.values().flat_map(|(_, orders)| orders).any(|order| order.is_overdue);
        let must_wait = self.lacks_footing || is_placing && self.waited < LONGEST_WAIT && is_busy();
        self.waited = if must_wait { self.waited.saturating_add(1) } else { 0 };
        must_wait
    }

    pub fn has_waited_long(&self) -> bool {
        self.waited >= NOTABLE_WAIT
    }

    /// The bake for a `plan`. Until that is ready it gives a stand-in if it can: a bake for another place or scale, or
    /// of a shape that was `replaced`. That must have the part of the shape which is `needed` now.
    pub(super) fn get(
        &mut self,
        recipe: &Arc<Recipe>,
        replaced: &[Arc<Recipe>],
        plan: Plan,
        needed: Bounds,
        role: Role,
    ) -> Option<Arc<Baked>> {
        let serves = |order: &&Order| {
            let ratio = order.plan.spacing / plan.spacing;
            ratio.max(ratio.recip()).max_element() < 2.1 && order.plan.window.is_none_or(|window| window.holds(needed))
        };
        let earlier = std::iter::once(recipe).chain(replaced).filter_map(|it| self.orders.get(&address(it)));
        let stand_in =
            earlier.flat_map(|(_, orders)| orders.iter().rev()).filter(serves).find_map(Order::baked).cloned();

        let (_, orders) = self.orders.entry(address(recipe)).or_insert_with(|| (Arc::downgrade(recipe), Vec::new()));
        let row = orders.iter().position(|order| order.plan == plan).unwrap_or_else(|| {
            orders.push(Order { plan, result: Arc::default(), is_overdue: false, idle_ticks: 0 });
            if !self.is_deterministic {
                start(recipe, &orders[orders.len() - 1]);
            }
            orders.len() - 1
        });
        let order = &mut orders[row];
        if self.is_deterministic {
            order.result.get_or_init(|| recipe.bake(plan).map(Arc::new));
        }
        while order.result.get().is_none()
            && (stand_in.is_none() || self.waited > 0)
            && Instant::now() < *self.deadline.get_or_insert_with(|| Instant::now() + PATIENCE)
        {
            std::thread::sleep(PATIENCE / 20);
        }
        let result = order.result.get().cloned();
        order.is_overdue |= result.is_none();
        self.lacks_footing |= result.is_none() && stand_in.is_none() && role != Role::Carried;
        result.unwrap_or(stand_in)
    }
}

impl Order {
    fn baked(&self) -> Option<&Arc<Baked>> {
        self.result.get()?.as_ref()
    }
}

fn start(recipe: &Arc<Recipe>, order: &Order) {
    let (recipe, plan, result) = (Arc::downgrade(recipe), order.plan, Arc::downgrade(&order.result));
    background::run(move || {
        if let Some((recipe, result)) = recipe.upgrade().zip(result.upgrade()) {
            // A custom shape may panic. That has been printed, and the volume must not wait for ever.
            result.get_or_init(|| catch_unwind(AssertUnwindSafe(|| recipe.bake(plan))).ok()?.map(Arc::new));
        }
    });
}

fn address(recipe: &Arc<Recipe>) -> usize {
    Arc::as_ptr(recipe).addr()
}
