//! The context: the owner of every arena, and the life cycle that all objects share.

use std::collections::VecDeque;
use std::ops::Index;
use std::sync::Mutex;

use hashbrown::HashTable;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::arena::{Arena, Generation};
use super::insts::Extras;
use super::names::NameData;
use super::pools::Pools;
use super::tracker::{Change, Tracker};
use super::uses::UsePool;
use crate::ir::intrinsics::RecentIntrinsics;
use crate::ir::types::LayoutCache;
use crate::ir::*;

pub struct Context {
    pub(super) types: Arena<Type, TypeData>,
    pub(super) constants: Arena<Constant, ConstantData>,
    pub(super) insts: Arena<Inst, InstData>,
    pub(super) blocks: Arena<Block, BlockData>,
    pub(super) arguments: Arena<Argument, ArgumentData>,
    pub(super) globals: Arena<Global, GlobalData>,
    pub(super) modules: Arena<Module, ModuleData>,
    pub(super) metadata: Arena<Md, MdData>,
    pub(super) names: Arena<Name, NameData>,
    pub(super) uses: UsePool,
    pub(super) pools: Pools,
    pub(super) literal_types: HashTable<Type>,
    pub(super) struct_names: FxHashMap<Text, Type>,
    pub(super) constant_table: HashTable<Constant>,
    pub(super) metadata_table: HashTable<Md>,
    /// The metadata that wraps each value. Replacing a value can leave it with several.
    pub(super) wrappers: FxHashMap<Value, SmallVec<[Md; 2]>>,
    /// The records before an instruction, or at the end of a block.
    pub(super) debug_records: FxHashMap<Value, VecDeque<DebugRecord>>,
    pub(super) extras: Extras,
    pub(super) tracker: Tracker,
    pub(super) data_bytes: usize,
    pub(in crate::ir) layouts: Mutex<LayoutCache>,
    pub(in crate::ir) recent_intrinsics: RecentIntrinsics,
}

/// Counts of live objects.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub struct Stats {
    pub types: usize,
    pub constants: usize,
    pub instructions: usize,
    pub blocks: usize,
    pub arguments: usize,
    pub globals: usize,
    pub modules: usize,
    pub metadata: usize,
    pub names: usize,
    /// What their records, operands and constant data take.
    pub bytes: usize,
}

/// Evaluates `$body` with `$arena` bound to the arena that holds `$entity` and `$id` to its id there.
macro_rules! in_arena {
    ($ctx:ident, $entity:expr, [$($borrow:tt)+] |$arena:ident, $id:ident| $body:expr) => {
        match $entity {
            Entity::Type($id) => { let $arena = $($borrow)+ $ctx.types; $body }
            Entity::Module($id) => { let $arena = $($borrow)+ $ctx.modules; $body }
            Entity::Value(value) => match value.kind() {
                ValueKind::Inst($id) => { let $arena = $($borrow)+ $ctx.insts; $body }
                ValueKind::Constant($id) => { let $arena = $($borrow)+ $ctx.constants; $body }
                ValueKind::Argument($id) => { let $arena = $($borrow)+ $ctx.arguments; $body }
                ValueKind::Block($id) => { let $arena = $($borrow)+ $ctx.blocks; $body }
                ValueKind::Global($id) => { let $arena = $($borrow)+ $ctx.globals; $body }
                ValueKind::Md($id) => { let $arena = $($borrow)+ $ctx.metadata; $body }
            },
        }
    };
}

impl Context {
    pub fn new() -> Self {
        let mut ctx = Self {
            types: Arena::default(),
            constants: Arena::default(),
            insts: Arena::default(),
            blocks: Arena::default(),
            arguments: Arena::default(),
            globals: Arena::default(),
            modules: Arena::default(),
            metadata: Arena::default(),
            names: Arena::default(),
            uses: UsePool::default(),
            pools: Pools::default(),
            literal_types: HashTable::with_capacity(28),
            struct_names: FxHashMap::default(),
            constant_table: HashTable::new(),
            metadata_table: HashTable::new(),
            wrappers: FxHashMap::default(),
            debug_records: FxHashMap::default(),
            extras: Extras::default(),
            tracker: Tracker::default(),
            data_bytes: 0,
            layouts: Mutex::default(),
            recent_intrinsics: RecentIntrinsics::default(),
        };
        ctx.add_builtin_types();
        ctx
    }

    /// A copy with the same ids, if `module` is all that this context is taken up with. Copying whole arenas
    /// is several times as fast as copying object by object.
    pub(in crate::ir) fn twin_if_all_of(&self, module: Module) -> Option<Context> {
        const SLACK: usize = 1024;
        let is_alone =
            self.modules.live() == 1 && self[module].detached_globals == 0 && self.transaction_depth() == 0;
        let is_dense = self.insts.bound() <= 2 * self.insts.live() + SLACK
            && self.constants.bound() <= 2 * self.uses.linked() + SLACK;
        let is_whole = || {
            self.all_blocks().all(|it| self[it].function.is_some())
                && self.all_insts().all(|it| self[it].block.is_some())
        };
        let is_worthwhile = is_alone && is_dense && is_whole();
        if is_worthwhile {
            checkpoint_for(2 * self.stats().bytes);
        }
        is_worthwhile.then(|| Context {
            types: self.types.clone(),
            constants: self.constants.clone(),
            insts: self.insts.clone(),
            blocks: self.blocks.clone(),
            arguments: self.arguments.clone(),
            globals: self.globals.clone(),
            modules: self.modules.clone(),
            metadata: self.metadata.clone(),
            names: self.names.clone(),
            uses: self.uses.clone(),
            pools: self.pools.clone(),
            literal_types: self.literal_types.clone(),
            struct_names: self.struct_names.clone(),
            constant_table: self.constant_table.clone(),
            metadata_table: self.metadata_table.clone(),
            wrappers: self.wrappers.clone(),
            debug_records: self.debug_records.clone(),
            extras: self.extras.clone(),
            tracker: self.tracker.successor(),
            data_bytes: self.data_bytes,
            layouts: Mutex::default(),
            recent_intrinsics: RecentIntrinsics::default(),
        })
    }

    /// A handle is good while this equals the generation it was made with.
    #[inline(always)]
    pub fn generation(&self, entity: impl Into<Entity>) -> Generation {
        in_arena!(self, entity.into(), [&] |arena, id| arena.generation(id))
    }

    /// False once erased, until a revert revives it or the slot is reused.
    #[inline]
    pub fn is_live(&self, entity: impl Into<Entity>) -> bool {
        self.generation(entity).is_live()
    }

    #[inline(always)]
    pub fn type_of(&self, value: impl Into<Value>) -> Type {
        match value.into().kind() {
            ValueKind::Inst(inst) => self.insts[inst].ty,
            ValueKind::Constant(constant) => self.constants[constant].ty,
            ValueKind::Argument(argument) => self.arguments[argument].ty,
            ValueKind::Global(global) => self.globals[global].ty,
            ValueKind::Block(_) => Type::LABEL,
            ValueKind::Md(_) => Type::METADATA,
        }
    }

    pub fn stats(&self) -> Stats {
        let records = [
            self.types.live_bytes(),
            self.constants.live_bytes(),
            self.insts.live_bytes(),
            self.blocks.live_bytes(),
            self.arguments.live_bytes(),
            self.globals.live_bytes(),
            self.modules.live_bytes(),
            self.metadata.live_bytes(),
            self.names.live_bytes(),
        ];
        Stats {
            types: self.types.live(),
            constants: self.constants.live(),
            instructions: self.insts.live(),
            blocks: self.blocks.live(),
            arguments: self.arguments.live(),
            globals: self.globals.live(),
            modules: self.modules.live(),
            metadata: self.metadata.live(),
            names: self.names.live(),
            bytes: records.iter().sum::<usize>() + self.uses.live_bytes() + self.data_bytes,
        }
    }

    #[inline]
    pub(super) fn set_live(&mut self, entity: Entity, live: bool) {
        in_arena!(self, entity, [&mut] |arena, id| arena.set_live(id, live));
    }

    /// Marks an object erased. Its slot is freed once no transaction could revive it.
    #[inline]
    pub(super) fn kill(&mut self, entity: Entity) {
        self.set_live(entity, false);
        if !self.log(Change::Killed(entity)) {
            self.release(entity);
        }
    }

    /// Frees a dead object's slot and what it owns.
    pub(super) fn release(&mut self, entity: Entity) {
        match entity {
            Entity::Type(ty) => self.types[ty].kind = TypeKind::Void,
            Entity::Module(module) => self.modules[module] = ModuleData::default(),
            Entity::Value(value) => match value.kind() {
                ValueKind::Inst(inst) => {
                    self.uses.release(self.insts[inst].operands);
                    self.extras.clear(inst);
                }
                ValueKind::Constant(constant) => {
                    self.uses.release(self.constants[constant].operands);
                    self.constants[constant].kind = ConstantKind::Poison;
                }
                ValueKind::Global(global) => {
                    let data = &mut self.globals[global];
                    self.uses.release(data.operands);
                    data.symbols = Default::default();
                }
                ValueKind::Md(md) => self.metadata[md].content = Metadata::Reserved,
                ValueKind::Argument(_) | ValueKind::Block(_) => {}
            },
        }
        in_arena!(self, entity, [&mut] |arena, id| arena.release(id));
    }
}

impl Default for Context {
    fn default() -> Self {
        Self::new()
    }
}

/// An id that can be held. One that knows its arena goes straight to it.
pub trait Stored: Copy + Into<Entity> {
    #[inline(always)]
    fn generation_in(self, ctx: &Context) -> Generation {
        ctx.generation(self)
    }
}

impl Stored for Entity {}
impl Stored for Value {}

macro_rules! records {
    ($($id:ident $data:ident $arena:ident $all:ident $bound:ident,)+) => {$(
        impl Index<$id> for Context {
            type Output = $data;

            #[inline(always)]
            fn index(&self, id: $id) -> &$data {
                &self.$arena[id]
            }
        }

        impl Stored for $id {
            #[inline(always)]
            fn generation_in(self, ctx: &Context) -> Generation {
                ctx.$arena.generation(self)
            }
        }

        impl Context {
            /// Every live one in the context, in no order that may reach output.
            pub fn $all(&self) -> impl Iterator<Item = $id> {
                self.$arena.ids()
            }

            /// More than every index in use: the length for a dense side table.
            pub fn $bound(&self) -> usize {
                self.$arena.bound()
            }
        }
    )+};
}

records! {
    Type TypeData types all_types type_bound,
    Constant ConstantData constants all_constants constant_bound,
    Inst InstData insts all_insts inst_bound,
    Block BlockData blocks all_blocks block_bound,
    Argument ArgumentData arguments all_arguments argument_bound,
    Global GlobalData globals all_globals global_bound,
    Module ModuleData modules all_modules module_bound,
    Md MdData metadata all_metadata metadata_bound,
}
