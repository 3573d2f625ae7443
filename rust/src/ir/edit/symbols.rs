//! Adding globals to a module and blocks to a function.

use crate::ensure;
use crate::ir::*;

impl Context {
    /// A placed global. Nothing is checked, and a name that is taken gets a suffix.
    pub fn append_global(
        &mut self,
        module: Module,
        name: &[u8],
        pointer: Type,
        props: GlobalProps,
    ) -> Global {
        let global = self.create_global(module, pointer, props);
        self.set_name(global, name);
        self.place_global(global, None);
        global
    }

    /// A placed global, in the data layout's address space for its kind unless one is given. A name that is
    /// taken is an error; an empty one leaves it numbered.
    pub fn add_global(
        &mut self,
        module: Module,
        name: &[u8],
        props: GlobalProps,
        address_space: Option<u64>,
    ) -> Result<Global> {
        Self::check_name(name)?;
        ensure!(
            self.find_global(module, name).is_none(),
            Value,
            "the module already has a global named ",
            name
        );
        let (ty, layout) = (props.value_type, &self[module].props.data_layout);
        let default_space = match props.kind {
            GlobalKind::Function => {
                ensure!(self.signature(ty).is_some(), Type, "expected a function type, got ", ty);
                layout.program_address_space()
            }
            GlobalKind::Variable => {
                let valid =
                    self.check_element_type(ty, "").is_ok() && ty != Type::X86_AMX && !self.is_scalable(ty);
                ensure!(valid, Type, "a global variable cannot hold ", ty);
                layout.globals_address_space()
            }
            GlobalKind::Alias | GlobalKind::IFunc => 0,
        };
        let pointer = self.pointer_type(address_space.unwrap_or(default_space.into()))?;
        Ok(self.append_global(module, name, pointer, props))
    }

    /// The function of that name and type, or a new declaration.
    pub fn declare(&mut self, module: Module, name: &[u8], ty: Type) -> Result<Global> {
        let Some(known) = self.find_global(module, name) else {
            return self.add_global(module, name, GlobalProps::new(GlobalKind::Function, ty), None);
        };
        let GlobalProps { kind, value_type, .. } = self[known].props;
        ensure!(
            kind == GlobalKind::Function,
            Value,
            "expected a function, but ",
            known,
            " is a ",
            kind.name()
        );
        ensure!(value_type == ty, Type, known, " is already declared as ", value_type, ", not ", ty);
        Ok(known)
    }

    /// A new block, before another or at the end. Nothing is checked.
    #[inline]
    pub fn add_block(&mut self, function: Global, name: &[u8], before: Option<Block>) -> Block {
        let block = self.create_block();
        self.place_new_block(block, function, before);
        self.name_new(block.into(), Some(function), name);
        block
    }

    pub fn is_declaration(&self, global: Global) -> bool {
        match self[global].props.kind {
            GlobalKind::Function => self[global].first.is_none(),
            GlobalKind::Variable => self.global_operand(global, GlobalSlot::Initializer).is_none(),
            GlobalKind::Alias | GlobalKind::IFunc => false,
        }
    }

    /// Whether another definition, which need not be alike, may take its place when linking or loading.
    pub fn is_interposable(&self, global: Global) -> bool {
        let props = &self[global].props;
        props.linkage.is_interposable()
            || (!props.is_dso_local() && self.has_semantic_interposition(self[global].module))
    }

    fn has_semantic_interposition(&self, module: Module) -> bool {
        let is_set = |&flag: &Md| {
            let &[_, key, value] = &*self.node(flag)?.fields else { return None };
            match (&self[key.md()?].content, &self[value.md()?].content) {
                (Metadata::String(key), &Metadata::Value(value)) => {
                    Some(**key == *b"SemanticInterposition" && !self.is_zero(value))
                }
                _ => None,
            }
        };
        let flags = self[module].props.named_metadata.get(&b"llvm.module.flags"[..]);
        flags.is_some_and(|flags| flags.iter().any(|flag| is_set(flag) == Some(true)))
    }

    /// The return type and parameters of a function, which `function` must be.
    #[inline]
    pub fn signature_of(&self, function: Global) -> &Signature {
        self.signature(self[function].props.value_type).expect("a function has a function type")
    }
}
