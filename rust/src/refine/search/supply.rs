//! The values, objects and conduct of unknown functions for one draw, all in one style.

use super::guide::{Log, Plan};
use super::numbers::{Constants, Random, int, signed};
use crate::interp::cell::Lane;
use crate::ir::fold::Scalar;
use crate::ir::{AttrKind, AttrSet, Attribute, Context, Inst, MdKind, Metadata};
use crate::num::{Float, Int};
use crate::refine::input::{Answer, Base, Contents, Given, Input, Object, ObjectKind, Pointer};
use crate::refine::subject::Subject;

/// How far into a new object its pointer is.
const MARGIN: u64 = 64;
const MOST_OBJECTS: usize = 48;

/// What attributes or metadata ask of a value. A draw that ignored them would mostly be wasted.
#[derive(Default)]
pub(super) struct Wanted {
    is_defined: bool,
    is_nonnull: bool,
    is_unshared: bool,
    align: u64,
    range: Option<(Int, Int)>,
    pub is_fresh: bool,
}

impl Wanted {
    pub fn of(ctx: &Context, sets: &[AttrSet]) -> Wanted {
        let mut wanted = Wanted::default();
        for attribute in sets.iter().flat_map(|&set| &ctx[set]) {
            match *attribute {
                Attribute::Flag(AttrKind::NoUndef) => wanted.is_defined = true,
                Attribute::Flag(AttrKind::NonNull) | Attribute::Int(AttrKind::Dereferenceable, _) => {
                    wanted.is_nonnull = true
                }
                Attribute::Flag(AttrKind::NoAlias) => wanted.is_unshared = true,
                Attribute::Int(AttrKind::Alignment, bytes) => wanted.align = bytes,
                Attribute::Range(ref range) => wanted.range = Some((**range).clone()),
                _ => {}
            }
        }
        wanted
    }

    pub fn defined() -> Wanted {
        Wanted { is_defined: true, ..Wanted::default() }
    }

    pub fn unshared() -> Wanted {
        Wanted { is_defined: true, is_nonnull: true, is_unshared: true, align: 16, ..Wanted::default() }
    }

    pub fn of_load(ctx: &Context, load: Inst) -> Wanted {
        let has = |kind| ctx.attachment(load, kind).is_some();
        let bound = |at: usize| {
            let node = ctx.node(ctx.attachment(load, const { MdKind::fixed("range") })?)?;
            let Metadata::Value(value) = ctx[node.fields.get(at)?.md()?].content else { return None };
            ctx.as_int(value).cloned()
        };
        Wanted {
            is_defined: has(const { MdKind::fixed("noundef") }),
            is_nonnull: has(const { MdKind::fixed("nonnull") }),
            range: bound(0).zip(bound(1)),
            ..Wanted::default()
        }
    }
}

/// Values of one style go well together: small ones keep loops short, and poison mostly hides the rest.
struct Style {
    is_small: bool,
    /// One value in so many is poison or `undef`, if any is.
    flaws: Option<usize>,
    /// Whether pointers are null, misaligned, outside their objects or to what is read-only.
    is_rough: bool,
    /// One pointer in so many is to memory that another points to.
    sharing: usize,
    /// Whether unknown functions write, free and hang.
    is_unruly: bool,
    /// What the bytes that nothing was drawn for are masked with.
    filler: u8,
}

/// What is known of an object while it is drawn.
struct Extent {
    /// The bytes that the run has touched, or the first pointer if it has touched none.
    touched: std::ops::Range<i64>,
    is_touched: bool,
    /// Where it has to start, since it is freed.
    start: Option<i64>,
    needs_room: bool,
}

pub(super) struct Supply<'a> {
    pub random: Random,
    pub log: Log,
    pub bytes_made: u64,
    pub wanted_bytes: u64,
    constants: &'a Constants,
    plan: &'a Plan,
    object_bytes: u64,
    style: Style,
    extents: Vec<Extent>,
    recent: Vec<(Lane, Given)>,
}

impl<'a> Supply<'a> {
    pub fn new(plan: &'a Plan, constants: &'a Constants, object_bytes: u64) -> Self {
        let mut random = Random(plan.seed);
        let style = Style {
            is_small: random.one_in(3),
            flaws: (random.one_in(4) && plan.allows_flaws).then_some(6),
            is_rough: random.one_in(3),
            sharing: random.among([2, 4, 16, 1000]),
            is_unruly: random.one_in(2),
            filler: random.among([0, 1, 0xff, 0xff]),
        };
        let (log, extents, recent) = Default::default();
        Supply {
            random,
            log,
            bytes_made: 0,
            wanted_bytes: 0,
            constants,
            plan,
            object_bytes,
            style,
            extents,
            recent,
        }
    }

    pub fn expect_lanes(&mut self, count: usize) {
        self.style.flaws = self.style.flaws.map(|_| count.clamp(2, 6));
    }

    fn bytes(&mut self, len: u64) -> Vec<u8> {
        self.bytes_made += len;
        let mask = u64::from_ne_bytes([self.style.filler; 8]);
        // A stream of its own, so that a plan draws the same when objects have grown.
        let mut random = Random(self.random.next());
        let mut bytes: Vec<_> =
            (0..len.div_ceil(8)).flat_map(|_| (random.next() & mask).to_le_bytes()).collect();
        bytes.truncate(len as usize);
        bytes
    }

    pub fn variables(&mut self, subject: &Subject) -> Vec<(Vec<u8>, Contents)> {
        let is_filled = self.random.one_in(2);
        let open = subject.symbols.iter().filter(|it| it.is_open && is_filled);
        open.map(|it| (it.name.clone(), Contents { bytes: self.bytes(it.size.min(256)), values: Vec::new() }))
            .collect()
    }

    pub fn string(&mut self) -> Vec<u8> {
        self.constants.string(&mut self.random)
    }

    /// It may add one object.
    pub fn lane(
        &mut self,
        lane: Lane,
        wanted: &Wanted,
        subject: &Subject,
        objects: &mut Vec<Object>,
    ) -> Given {
        let random = &mut self.random;
        if self.style.flaws.is_some_and(|count| random.one_in(count)) && !wanted.is_defined {
            return if random.one_in(3) { Given::Undef } else { Given::Scalar(Scalar::Poison) };
        }
        let recent = &self.recent[self.recent.len().saturating_sub(16)..];
        let earlier = random.pick(recent).filter(|it| it.0 == lane).map(|it| it.1.clone());
        let given = match (lane, earlier) {
            (Lane::Pointer(_), _) => Given::Pointer(self.pointer(wanted, subject, objects)),
            (Lane::Int(width), earlier) => Given::Scalar(Scalar::Int(self.integer(width, wanted, earlier))),
            (_, Some(same)) if random.one_in(8) => same,
            (Lane::Float(format), _) if self.style.is_small => {
                Given::Scalar(Scalar::Float(Float::from_f64(format, random.below(8) as f64 - 2.0).0))
            }
            (Lane::Float(format), _) => Given::Scalar(Scalar::Float(self.constants.float(format, random))),
        };
        self.recent.push((lane, given.clone()));
        given
    }

    fn integer(&mut self, width: u32, wanted: &Wanted, earlier: Option<Given>) -> Int {
        let random = &mut self.random;
        let mut value = match (&wanted.range, earlier) {
            (Some((low, high)), _) if low.width() == width && !random.one_in(4) => {
                let steps = signed(&high.sub(low)).rem_euclid(1 << width.min(64)).clamp(1, 1 << 32) as usize;
                let step = if random.one_in(2) { random.among([0, steps - 1]) } else { random.below(steps) };
                int(width, signed(low).wrapping_add(step as i128))
            }
            (_, Some(Given::Scalar(Scalar::Int(other)))) if random.one_in(4) => {
                int(width, signed(&other).wrapping_add(random.nudge()))
            }
            _ if self.style.is_small => int(width, random.among([0, 0, 1, 1, 2, 3, 4, 5, -1, -2])),
            _ => self.constants.integer(width, random),
        };
        if let Some(&planned) = self.plan.numbers.get(&self.log.numbers.len()) {
            value = int(width, planned);
        }
        self.log.numbers.push(signed(&value));
        value
    }

    fn pointer(&mut self, wanted: &Wanted, subject: &Subject, objects: &mut Vec<Object>) -> Pointer {
        let (random, is_rough) = (&mut self.random, self.style.is_rough);
        // Ever more are null, so that lists end.
        let rarity = if is_rough { 5 } else { 24 } / (1 + objects.len() / 8);
        if objects.len() == MOST_OBJECTS
            || (random.one_in(rarity.max(2)) && (!wanted.is_nonnull || (is_rough && random.one_in(4))))
        {
            return Pointer::NULL;
        }
        let is_usable = |it: &&Pointer| matches!(it.base, Base::Object(index) if objects[index].kind != ObjectKind::Fresh);
        let pointers =
            self.recent.iter().filter_map(|it| if let Given::Pointer(it) = &it.1 { Some(it) } else { None });
        let earlier = random.pick(&pointers.filter(is_usable).collect::<Vec<_>>()).map(|&it| it.clone());
        let step = random.among([0, 0, 0, 0, 0, 4, -4, 8, -8, 1, -1, 2, 16, 12]) / wanted.align.max(1) as i64
            * wanted.align.max(1) as i64;
        if !wanted.is_fresh && random.one_in(self.style.sharing) && (!wanted.is_unshared || random.one_in(4))
        {
            let is_linked = |it: &&crate::refine::subject::Symbol| {
                it.size > 0 && !random.one_in(2 + 2 * usize::from(earlier.is_none()))
            };
            let symbol = subject.symbols.get(
                self.log.numbers.len().wrapping_add(self.plan.seed as usize) % subject.symbols.len().max(1),
            );
            match (symbol.filter(is_linked), earlier.clone()) {
                (Some(symbol), _) => {
                    let offset = if (0..symbol.size as i64).contains(&step) { step } else { 0 };
                    return Pointer { base: Base::Global(symbol.name.clone()), offset };
                }
                (None, Some(earlier)) => return Pointer { offset: earlier.offset + step, ..earlier },
                (None, None) => {}
            }
        }
        let kind = match random.below(8) {
            _ if wanted.is_fresh => ObjectKind::Fresh,
            0 | 1 if is_rough => ObjectKind::ReadOnly,
            2 | 3 => ObjectKind::Heap,
            _ => ObjectKind::Plain,
        };
        let skew = if is_rough && kind == ObjectKind::Plain {
            {
                let words = 4 * random.below(16) as u64;
                random.among([0, 0, 1, 2, 4, 8, 16, 32, 64, words])
            }
        } else {
            0
        };
        let margin = MARGIN.max(wanted.align.min(1 << 16));
        let (index, mut offset) = (
            objects.len(),
            (margin + if skew < wanted.align && !random.one_in(4) { 0 } else { skew }) as i64,
        );
        self.extents.push(Extent {
            touched: offset..offset,
            is_touched: false,
            start: None,
            needs_room: false,
        });
        let address = Object::usual_address(index) - margin;
        // The address of another pointer, but not its right to access memory.
        if let Some(Pointer { base: Base::Object(other), offset: theirs }) =
            earlier.filter(|_| is_rough && !wanted.is_fresh && random.one_in(8))
        {
            offset = objects[other].address.wrapping_sub(address) as i64 + theirs;
        }
        let contents = Contents { bytes: self.bytes(margin + self.object_bytes), values: Vec::new() };
        objects.push(Object { address, kind, contents });
        Pointer { base: Base::Object(index), offset }
    }

    /// All that a call does but give its result. `own` are the pointers that only a callee can name.
    pub fn conduct(&mut self, own: &[Pointer], objects: &[Object]) -> Answer {
        let (random, mut answer) = (&mut self.random, Answer::default());
        if self.style.is_unruly {
            answer.flips = random.among([0, 0, 0, 1, 1, 0x55]);
            answer.never_returns = random.one_in(12);
            if random.one_in(8) {
                let any = Pointer { base: Base::Object(random.below(objects.len())), offset: 0 };
                answer.frees.push(random.pick(own).filter(|_| random.one_in(2)).cloned().unwrap_or(any));
            }
        }
        answer
    }

    /// Whether a call is to have written what is next read of an object.
    pub fn rewrites(&mut self, is_unwritten: bool) -> bool {
        if is_unwritten { !self.random.one_in(8) } else { self.style.is_unruly && self.random.one_in(3) }
    }

    pub fn touch(&mut self, object: usize, offset: i64, len: u64) {
        let end = offset.saturating_add_unsigned(len);
        if (0..Object::MOST_BYTES as i64 / 4).contains(&offset) && end < Object::MOST_BYTES as i64 / 4 {
            self.wanted_bytes = self.wanted_bytes.max(end as u64);
            let extent = &mut self.extents[object];
            extent.touched = extent.touched.start.min(offset)..extent.touched.end.max(end);
            extent.is_touched = true;
        }
    }

    pub fn start_at(&mut self, object: usize, offset: i64) {
        self.extents[object].start = Some(offset);
    }

    /// For an object that is accessed in ways that the draw doesn't follow.
    pub fn leave_room(&mut self, object: usize) {
        self.extents[object].needs_room = true;
    }

    /// Cuts the objects down to what was touched, or a little more, so that an access too many is out of bounds.
    pub fn trim(&mut self, input: &mut Input) {
        let is_tight = self.style.is_rough && self.random.one_in(2);
        for (index, extent) in self.extents.iter().enumerate() {
            let object = &input.objects[index];
            let len = object.contents.bytes.len() as i64;
            let room = match () {
                _ if is_tight => 0,
                _ if extent.needs_room || !extent.is_touched => self.random.among([8, 16, 64, 256]),
                _ => self.random.among([0, 8, 64]),
            };
            let before = if self.random.one_in(4) && !is_tight { 16 } else { 0 };
            let mut start = extent.start.unwrap_or(extent.touched.start - before).clamp(0, len);
            if matches!(object.kind, ObjectKind::Heap | ObjectKind::Fresh) && extent.start.is_none() {
                start = if object.kind == ObjectKind::Fresh { MARGIN as i64 } else { start / 16 * 16 };
            }
            let end = (extent.touched.end + room).clamp(start, len);
            input.cut_object(index, start as usize..end as usize);
        }
    }
}
