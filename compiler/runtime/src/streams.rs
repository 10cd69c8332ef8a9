//! Which random numbers a launch draws.
//!
//! Each field has a *stream*: a start that no other field has, and a count of its launches. The start follows from the
//! field's *site*, which is the place in the source that made it, and from how many fields that site had made. So it
//! does not depend on what unrelated code makes or launches, or on when it does.

use std::collections::BTreeMap;
use std::panic::Location;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Mutex, MutexGuard};

use rustc_hash::FxHashMap;

use crate::lock;

/// What tells a field's stream from all others.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub struct Identity {
    pub site: u64,
    /// How many fields the site had made since the seed was set.
    pub number: u64,
    /// Setting the seed and restoring a snapshot both set a site's count back. This separates fields of one number.
    pub twin: u64,
}

impl Identity {
    fn start(self) -> u64 {
        [self.site, self.number, self.twin].into_iter().fold(0, mix)
    }
}

/// How far a stream has come since the seed was set.
#[derive(Clone, Default)]
pub struct Position {
    pub identity: Identity,
    /// The launches that have written the field.
    pub launches: u64,
    /// The launches of each kernel that draws and writes no field, by the digest of its name. These are counted apart,
    /// because systems that only read a field run in any order.
    pub readers: BTreeMap<u64, u64>,
}

/// A set of sites, with a bit for each. Only a site whose fields have drawn needs one, and beyond 63 they share the last.
pub type Sources = u64;

/// A site's count of fields, as a snapshot holds it.
#[derive(Clone, Copy)]
pub struct SiteCount {
    pub site: u64,
    pub made: u64,
    /// Whether numbers that its fields drew have reached the snapshot's value.
    pub is_source: bool,
}

/// What a launch draws from.
#[derive(Clone, Copy, Default)]
pub struct Draw {
    pub seed: u64,
    /// The stream's start plus its count.
    pub position: u64,
    /// The stream's site.
    pub source: Sources,
}

impl Draw {
    /// Exported C has the same formula.
    pub fn key(self) -> [u32; 2] {
        let key = scramble(scramble(self.seed).wrapping_add(self.position));
        [key as u32, (key >> 32) as u32]
    }
}

/// A device's seed, and the identities that it has given out.
#[derive(Default)]
pub struct Streams {
    register: Mutex<Register>,
    /// How often the seed has been set. It changes only under the lock.
    generation: AtomicU64,
}

#[derive(Default)]
struct Register {
    seed: u64,
    sites: BTreeMap<u64, Site>,
    /// How many sites have a bit.
    bits: u32,
    /// The identities that are in use, and by how many fields. Only restoring a snapshot gives two fields the same.
    held: FxHashMap<Identity, u64>,
}

#[derive(Default)]
struct Site {
    made: u64,
    bit: Sources,
}

impl Register {
    fn made(&self, site: u64) -> u64 {
        self.sites.get(&site).map_or(0, |site| site.made)
    }

    fn bit(&mut self, site: u64) -> Sources {
        let site = self.sites.entry(site).or_default();
        if site.bit == 0 {
            site.bit = 1 << self.bits.min(Sources::BITS - 1);
            self.bits += 1;
        }
        site.bit
    }

    /// Takes the first twin of `identity` that is free.
    fn hold_unused(&mut self, mut identity: Identity) -> Identity {
        while self.held.contains_key(&identity) {
            identity.twin += 1;
        }
        self.held.insert(identity, 1);
        identity
    }

    fn release(&mut self, identity: Identity) {
        if let Some(count @ 2..) = self.held.remove(&identity) {
            self.held.insert(identity, count - 1);
        }
    }
}

impl Streams {
    pub fn seed(&self) -> u64 {
        lock(&self.register).seed
    }

    /// Starts all counts anew.
    pub fn set_seed(&self, seed: u64) {
        let mut register = lock(&self.register);
        register.seed = seed;
        register.held.clear();
        register.sites.values_mut().for_each(|site| site.made = 0);
        self.generation.fetch_add(1, Relaxed);
    }

    /// Every site's count, in order, for a snapshot of a value that has these sources.
    pub fn counts(&self, sources: Sources) -> Vec<SiteCount> {
        let count =
            |(&site, &Site { made, bit }): (&u64, &Site)| SiteCount { site, made, is_source: bit & sources != 0 };
        lock(&self.register).sites.iter().map(count).collect()
    }

    /// The sources among `counts`.
    pub fn sources_of(&self, counts: &[SiteCount]) -> Sources {
        let mut register = lock(&self.register);
        counts.iter().filter(|count| count.is_source).fold(0, |all, count| all | register.bit(count.site))
    }

    /// Puts back a snapshot's seed, and its counts of the `sites` and the `sources`, so that a replay makes the same
    /// fields again. All other counts go on, and so do the numbers of unrelated systems.
    pub fn rewind(&self, seed: u64, counts: &[SiteCount], sites: &[u64], sources: Sources) {
        let mut register = lock(&self.register);
        register.seed = seed;
        register.sites.values_mut().filter(|site| site.bit & sources != 0).for_each(|site| site.made = 0);
        for count in counts {
            let is_source = register.sites.get(&count.site).is_some_and(|site| site.bit & sources != 0);
            if is_source || sites.contains(&count.site) {
                register.sites.entry(count.site).or_default().made = count.made;
            }
        }
    }
}

/// The stream of one field. Its methods take the [`Streams`] of that field's device.
#[derive(Default)]
pub struct Stream {
    state: Mutex<State>,
    /// The sites whose numbers have reached the field, directly or through other fields.
    sources: AtomicU64,
}

#[derive(Default)]
struct State {
    position: Position,
    generation: u64,
    hold: Hold,
}

/// For how long a stream keeps its identity from others.
#[derive(Clone, Copy, Default, PartialEq)]
enum Hold {
    /// It is older than the seed, and takes an identity when it first needs one.
    #[default]
    NotYet,
    /// Afterwards its site's count keeps new fields away from its number.
    WhileAlive,
    /// Its site's count has yet to pass its number.
    UntilNextSeed,
}

impl Stream {
    /// The state, started anew if the seed has been set since its last use.
    fn state(&self, streams: &Streams) -> MutexGuard<'_, State> {
        let (mut state, generation) = (lock(&self.state), streams.generation.load(Relaxed));
        if state.generation != generation {
            let position = Position { identity: state.position.identity, ..Position::default() };
            *state = State { position, generation, hold: Hold::NotYet };
        }
        state
    }

    /// The same, with an identity that no other field has had since then.
    fn held<'a>(&'a self, streams: &'a Streams) -> (MutexGuard<'a, State>, MutexGuard<'a, Register>) {
        let (mut state, mut register) = (self.state(streams), lock(&streams.register));
        if state.hold == Hold::NotYet {
            let identity = state.position.identity;
            let twin = u64::from(identity.number < register.made(identity.site));
            state.position.identity = register.hold_unused(Identity { twin, ..identity });
            state.hold = Hold::UntilNextSeed;
        }
        (state, register)
    }

    /// Makes it the stream of the next field of a site.
    pub fn begin(&self, streams: &Streams, made_at: &Location) {
        // The folders of a path differ from one machine to another.
        let file = made_at.file().rsplit(['/', '\\']).next().unwrap_or_default();
        let site = [made_at.line(), made_at.column()].map(u64::from).into_iter().fold(digest(file), mix);
        let (mut state, mut register) = (self.state(streams), lock(&streams.register));
        let made = &mut register.sites.entry(site).or_default().made;
        let number = std::mem::replace(made, made.wrapping_add(1));
        state.position.identity = register.hold_unused(Identity { site, number, twin: 0 });
        state.hold = Hold::WhileAlive;
    }

    /// Gives up its identity.
    pub fn end(&self, streams: &Streams) {
        let mut state = self.state(streams);
        if std::mem::take(&mut state.hold) == Hold::WhileAlive {
            lock(&streams.register).release(state.position.identity);
        }
    }

    /// Counts a launch that writes the field, and draws nothing from it.
    pub fn count(&self, streams: &Streams) {
        let launches = &mut self.state(streams).position.launches;
        *launches = launches.wrapping_add(1);
    }

    /// Counts a launch that draws from it. `reader` is the kernel's name if that writes no field.
    pub fn draw(&self, streams: &Streams, reader: Option<&str>) -> Draw {
        let (mut state, mut register) = self.held(streams);
        let Position { identity, launches, readers } = &mut state.position;
        let (start, count) = match reader.map(digest) {
            None => (identity.start(), launches),
            Some(kernel) => (mix(identity.start(), kernel), readers.entry(kernel).or_default()),
        };
        *count = count.wrapping_add(1);
        Draw { seed: register.seed, position: start.wrapping_add(*count), source: register.bit(identity.site) }
    }

    /// The [`Draw::position`] before its first launch.
    pub fn start(&self, streams: &Streams) -> u64 {
        self.position(streams).identity.start()
    }

    pub fn position(&self, streams: &Streams) -> Position {
        self.held(streams).0.position.clone()
    }

    /// Goes on from a snapshot's position. The sites' counts have been rewound by now.
    pub fn resume(&self, streams: &Streams, position: Position, sources: Sources) {
        self.end(streams);
        let (mut state, mut register) = (self.state(streams), lock(&streams.register));
        let identity = position.identity;
        *register.held.entry(identity).or_default() += 1;
        let is_passed = identity.number < register.made(identity.site);
        state.hold = if is_passed { Hold::WhileAlive } else { Hold::UntilNextSeed };
        state.position = position;
        self.sources.store(sources, Relaxed);
    }

    /// Takes over from the stream of a field on the same device, which is about to be dropped.
    pub fn succeed(&self, old: &Self) {
        std::mem::swap(&mut *lock(&self.state), &mut *lock(&old.state));
        self.add_sources(old.sources());
    }

    pub fn sources(&self) -> Sources {
        self.sources.load(Relaxed)
    }

    pub fn add_sources(&self, sources: Sources) {
        if sources & !self.sources() != 0 {
            self.sources.fetch_or(sources, Relaxed);
        }
    }
}

/// A hash that is the same on every machine and in every release.
pub fn digest(text: &str) -> u64 {
    text.bytes().map(u64::from).fold(0, mix)
}

pub fn mix(hash: u64, value: u64) -> u64 {
    scramble(hash.wrapping_add(0x9E37_79B9_7F4A_7C15) ^ value)
}

/// SplitMix64's finaliser.
fn scramble(mut x: u64) -> u64 {
    x = (x ^ (x >> 30)).wrapping_mul(0xBF58_476D_1CE4_E5B9);
    x = (x ^ (x >> 27)).wrapping_mul(0x94D0_49BB_1331_11EB);
    x ^ (x >> 31)
}
