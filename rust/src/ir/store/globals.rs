//! Records of modules, globals, arguments and blocks, and the writes that make and end them.

use super::names::symbol_table::SymbolTable;
use super::tracker::Change;
use super::uses::Operands;
use crate::ir::*;

#[derive(Clone, Default)]
pub struct ModuleData {
    pub props: ModuleProps,
    /// Globals of all kinds share one list.
    pub first: Option<Global>,
    pub last: Option<Global>,
    pub detached_globals: usize,
    pub(super) symbols: SymbolTable,
    /// The transaction that already holds a copy of `props`.
    saved_in: Option<u64>,
}

#[derive(Clone)]
pub struct GlobalData {
    pub props: GlobalProps,
    /// The pointer type.
    pub ty: Type,
    /// A global belongs to one module for life, even while detached.
    pub module: Module,
    pub placed: bool,
    pub previous: Option<Global>,
    pub next: Option<Global>,
    pub arguments: Box<[Argument]>,
    /// The entry block.
    pub first: Option<Block>,
    pub last: Option<Block>,
    pub(super) symbols: SymbolTable,
    pub(super) operands: Operands,
    pub(super) first_use: Option<Use>,
    pub(super) name: Option<Name>,
}

/// The constants that a global may hold.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum GlobalSlot {
    /// A variable's initializer, an alias's aliasee or an ifunc's resolver.
    Initializer,
    Personality,
    Prefix,
    Prologue,
}

impl GlobalSlot {
    pub const ALL: [Self; 4] = [Self::Initializer, Self::Personality, Self::Prefix, Self::Prologue];
}

#[derive(Clone)]
pub struct ArgumentData {
    pub ty: Type,
    /// `None` for a placeholder.
    pub function: Option<Global>,
    pub index: u32,
    /// What a buffer passed for this pointer must hold.
    pub buffer_type: Option<Type>,
    pub(super) first_use: Option<Use>,
    pub(super) name: Option<Name>,
}

#[derive(Clone, Default)]
pub struct BlockData {
    /// `None` while detached.
    pub function: Option<Global>,
    pub previous: Option<Block>,
    pub next: Option<Block>,
    pub first: Option<Inst>,
    pub last: Option<Inst>,
    pub(super) first_use: Option<Use>,
    pub(super) name: Option<Name>,
}

impl Context {
    pub fn create_module(&mut self, props: ModuleProps) -> Module {
        let module = self.modules.insert(ModuleData { props, ..ModuleData::default() });
        self.log(Change::Created(module.into()));
        module
    }

    pub fn edit_module<T>(&mut self, module: Module, edit: impl FnOnce(&mut ModuleProps) -> T) -> T {
        let transaction = self.current_transaction();
        let data = &mut self.modules[module];
        if transaction.is_some() && data.saved_in != transaction {
            data.saved_in = transaction;
            let old = Box::new(data.props.clone());
            self.log(Change::ModuleProps(module, old));
        } else {
            self.touch();
        }
        edit(&mut self.modules[module].props)
    }

    /// It must have no globals left.
    pub fn delete_module(&mut self, module: Module) {
        self.kill(module.into());
    }

    /// A detached, unnamed global whose own type is the pointer type `ty`.
    pub fn create_global(&mut self, module: Module, ty: Type, props: GlobalProps) -> Global {
        let operands = self.uses.allocate(GlobalSlot::ALL.len());
        let global = self.globals.insert(GlobalData {
            props,
            ty,
            module,
            placed: false,
            previous: None,
            next: None,
            arguments: Box::default(),
            first: None,
            last: None,
            symbols: SymbolTable::default(),
            operands,
            first_use: None,
            name: None,
        });
        self.set_listed(global.into(), true);
        self.log(Change::Created(global.into()));
        for slot in operands.slots() {
            self.link_use(slot, global.into(), Value::ABSENT);
        }
        self.create_arguments(global);
        global
    }

    /// A function's kind must stay, and only `set_arguments` changes its type. A variable may become a function, which is how a forward
    /// reference is defined.
    pub fn edit_global<T>(&mut self, global: Global, edit: impl FnOnce(&mut GlobalProps) -> T) -> T {
        if self.transaction_depth() > 0 {
            self.log(Change::GlobalProps(global, Box::new(self.globals[global].props.clone())));
        }
        self.touch();
        let result = edit(&mut self.globals[global].props);
        self.create_arguments(global);
        result
    }

    fn create_arguments(&mut self, function: Global) {
        let GlobalData { props, arguments, .. } = &self.globals[function];
        let (GlobalKind::Function, true) = (props.kind, arguments.is_empty()) else { return };
        let Some(signature) = self.signature(props.value_type) else { return };
        let types = signature.params.clone();
        self.globals[function].arguments = types
            .iter()
            .zip(0..)
            .map(|(&ty, index)| self.create_argument(ty, Some(function), index))
            .collect();
        self.log(Change::Arguments(function, Box::default()));
    }

    /// Gives a function another type. Each parameter is the argument that had this index, or else a new one.
    /// Returns the arguments that are left out, which must then be deleted.
    pub fn set_arguments(&mut self, function: Global, ty: Type, kept: &[Option<usize>]) -> Vec<Argument> {
        let mut left_out: Vec<_> = self.globals[function].arguments.iter().copied().map(Some).collect();
        let types = self.signature(ty).expect("a function type").params.clone();
        let argument = |(index, ty): (&Option<usize>, Type)| {
            index
                .and_then(|it| left_out[it].take())
                .unwrap_or_else(|| self.create_argument(ty, Some(function), 0))
        };
        let arguments = kept.iter().zip(types).map(argument).collect();
        let old = self.raw_set_arguments(function, arguments);
        self.log(Change::Arguments(function, old));
        self.edit_global(function, |props| props.value_type = ty);
        left_out.into_iter().flatten().collect()
    }

    pub(super) fn raw_set_arguments(
        &mut self,
        function: Global,
        arguments: Box<[Argument]>,
    ) -> Box<[Argument]> {
        arguments.iter().zip(0..).for_each(|(&argument, index)| self.arguments[argument].index = index);
        std::mem::replace(&mut self.globals[function].arguments, arguments)
    }

    /// It must be unused, and its function must be gone or have left it out.
    pub fn delete_argument(&mut self, argument: Argument) {
        self.set_name(argument, b"");
        self.retire(argument.into());
    }

    fn create_argument(&mut self, ty: Type, function: Option<Global>, index: u32) -> Argument {
        let data = ArgumentData { ty, function, index, buffer_type: None, first_use: None, name: None };
        let argument = self.arguments.insert(data);
        self.log(Change::Created(argument.into()));
        argument
    }

    /// Stands for a local value that is not there yet. Replace its uses, then delete it.
    pub fn create_placeholder(&mut self, ty: Type) -> Argument {
        self.create_argument(ty, None, 0)
    }

    pub fn delete_placeholder(&mut self, placeholder: Argument) {
        self.retire(placeholder.into());
    }

    pub fn set_buffer_type(&mut self, argument: Argument, ty: Option<Type>) {
        let old = std::mem::replace(&mut self.arguments[argument].buffer_type, ty);
        self.log(Change::BufferType(argument, old));
    }

    #[inline]
    pub fn global_operand(&self, global: Global, slot: GlobalSlot) -> Option<Value> {
        Some(self.uses.values(self.globals[global].operands)[slot as usize]).filter(|&it| it != Value::ABSENT)
    }

    pub fn set_global_operand(&mut self, global: Global, slot: GlobalSlot, value: Option<Value>) {
        self.set_use(self.globals[global].operands.slot(slot as usize), value.unwrap_or(Value::ABSENT));
    }

    /// It must have no blocks, and neither it nor its arguments any uses but its own operands.
    pub fn delete_global(&mut self, global: Global) {
        self.detach_global(global);
        for slot in GlobalSlot::ALL {
            self.set_global_operand(global, slot, None);
        }
        for argument in self.globals[global].arguments.clone() {
            self.delete_argument(argument);
        }
        self.set_listed(global.into(), false);
        self.retire(global.into());
    }

    /// A detached, unnamed, empty block.
    pub fn create_block(&mut self) -> Block {
        let block = self.blocks.insert(BlockData::default());
        self.log(Change::Created(block.into()));
        block
    }

    /// It must be empty and unused.
    pub fn delete_block(&mut self, block: Block) {
        debug_assert!(self.blocks[block].first.is_none());
        self.take_debug_records(block);
        self.detach_block(block);
        self.retire(block.into());
    }
}
