//! Checked changes to globals: their place, their properties and the constants that they hold.

use crate::ensure;
use crate::ir::*;

impl GlobalProps {
    /// Local linkage takes away a visibility and a DLL storage class, as in LLVM.
    pub fn set_linkage(&mut self, linkage: Linkage) {
        self.linkage = linkage;
        if linkage.is_local() {
            (self.visibility, self.dll_storage) = (Visibility::Default, None);
        }
    }

    /// Checks that LLVM's text can say all of this for a global of its kind.
    pub fn check(&self) -> Result<()> {
        use GlobalKind::*;
        let (kind, linkage) = (self.kind, self.linkage);
        let fits = match linkage {
            Linkage::Common | Linkage::Appending => kind == Variable,
            Linkage::ExternWeak => matches!(kind, Variable | Function),
            Linkage::External | Linkage::Private | Linkage::Internal | Linkage::AvailableExternally => true,
            Linkage::LinkOnce | Linkage::LinkOnceOdr | Linkage::Weak | Linkage::WeakOdr => true,
        };
        ensure!(fits, Value, "no ", kind.name(), " can have ", linkage.name(), " linkage");
        let exposed = self.visibility != Visibility::Default || self.dll_storage.is_some();
        ensure!(
            !(exposed && linkage.is_local()),
            Value,
            linkage.name(),
            " linkage allows no visibility or DLL storage class"
        );
        let placed = self.align.is_some() || self.section.is_some() || self.comdat.is_some();
        ensure!(
            !placed || matches!(kind, Variable | Function),
            Value,
            "an ",
            kind.name(),
            " has no alignment, section or comdat"
        );
        ensure!(
            self.thread_local.is_none() || matches!(kind, Variable | Alias),
            Value,
            "no ",
            kind.name(),
            " can be thread-local"
        );
        self.comdat.as_ref().map_or(Ok(()), |comdat| {
            ensure!(!comdat.name.is_empty(), Value, "a comdat needs a name");
            Context::check_name(&comdat.name)
        })
    }
}

impl Context {
    pub fn set_global_props(&mut self, global: Global, props: GlobalProps) -> Result<()> {
        props.check().map_err(|error| error.within(global))?;
        self.edit_global(global, |old| *old = props);
        Ok(())
    }

    /// The other members of the comdat take on its selection kind, since they are one group.
    pub fn set_comdat(&mut self, global: Global, comdat: Option<Comdat>) -> Result<()> {
        let props = GlobalProps { comdat: comdat.clone(), ..self[global].props.clone() };
        self.set_global_props(global, props)?;
        let Some(Comdat { name, selection }) = comdat else { return Ok(()) };
        let differs = |&other: &Global| {
            self[other].props.comdat.as_ref().is_some_and(|it| it.name == name && it.selection != selection)
        };
        for other in self.globals(self[global].module).filter(differs).collect::<Vec<_>>() {
            self.edit_global(other, |props| props.comdat = Some(Comdat { name: name.clone(), selection }));
        }
        Ok(())
    }

    /// Checks that a function of this name may have a body.
    pub fn check_definable(&self, name: &[u8]) -> Result<()> {
        ensure!(
            !name.starts_with(b"llvm."),
            Value,
            "llvm.* names are for intrinsics, which have no body, got ",
            name
        );
        Ok(())
    }

    /// Leaves a valid declaration, which has no linkage, comdat, personality or attachments of a definition.
    pub fn checked_erase_body(&mut self, function: Global) -> Result<()> {
        if self.is_declaration(function) {
            return Ok(());
        }
        self.erase_body(function)?;
        GlobalSlot::ALL.into_iter().for_each(|slot| self.set_global_operand(function, slot, None));
        self.edit_global(function, |props| {
            (props.linkage, props.comdat, props.attachments) = (Linkage::External, None, Attachments::EMPTY);
        });
        Ok(())
    }

    /// As `add_global`, with an initializer, aliasee or resolver.
    pub fn define_global(
        &mut self,
        module: Module,
        name: &[u8],
        props: GlobalProps,
        address_space: Option<u64>,
        held: Option<Value>,
    ) -> Result<Global> {
        props.check()?;
        let mut address_space = address_space;
        if let Some(held) = held {
            self.check_held(module, held)?;
            if props.kind == GlobalKind::Variable {
                self.expect_type(held, props.value_type)?;
            } else {
                ensure!(self.is_pointer(self.type_of(held)), Type, "expected a pointer, got ", held);
                let ty = props.value_type;
                let valid = self.signature(ty).is_some() || self.check_element_type(ty, "").is_ok();
                ensure!(valid, Type, "an ", props.kind.name(), " cannot be of type ", ty);
                address_space = self.address_space(self.type_of(held)).map(u64::from);
            }
        }
        let global = self.add_global(module, name, props, address_space)?;
        self.set_global_operand(global, GlobalSlot::Initializer, held);
        Ok(global)
    }

    pub fn checked_set_global_operand(
        &mut self,
        global: Global,
        slot: GlobalSlot,
        value: Option<Value>,
    ) -> Result<()> {
        if let Some(value) = value {
            let data = &self[global];
            let expected = match (slot, data.props.kind) {
                (GlobalSlot::Initializer, GlobalKind::Variable) => data.props.value_type,
                (GlobalSlot::Initializer, _) => data.ty,
                _ => self.type_of(value),
            };
            let checked =
                self.check_held(data.module, value).and_then(|()| self.expect_type(value, expected));
            checked.map_err(|error| error.within(global))?;
        }
        self.set_global_operand(global, slot, value);
        Ok(())
    }

    fn check_held(&self, module: Module, value: Value) -> Result<()> {
        self.check_storable(value)?;
        let visible = self.module_of(value).is_none_or(|it| it == module);
        ensure!(visible, Value, "expected a value of this module, but ", value, " belongs to another module");
        Ok(())
    }

    /// Checks that a constant or global may hold `value`.
    pub(super) fn check_storable(&self, value: Value) -> Result<()> {
        let asm = matches!(self.constant_kind(value), Some(ConstantKind::InlineAsm(_)));
        ensure!(value.is_constant() && !asm, Type, "expected a constant, got ", value);
        Ok(())
    }

    pub fn check_name_is_free(&self, module: Module, name: &[u8]) -> Result<()> {
        ensure!(
            self.find_global(module, name).is_none(),
            Value,
            "the module already has a global named ",
            name
        );
        Ok(())
    }

    /// Places a global in `module`, before another one of it or at the end.
    pub fn move_global(&mut self, global: Global, module: Module, before: Option<Global>) -> Result<()> {
        ensure!(
            self[global].module == module,
            Value,
            global,
            " belongs to another module; Module.link copies globals"
        );
        if !self[global].placed {
            self.check_name_is_free(module, self.name(global))?;
        }
        if before != Some(global) {
            self.place_global(global, before);
        }
        Ok(())
    }

    /// Places a global just before or after another.
    pub fn move_global_beside(&mut self, global: Global, other: Global, after: bool) -> Result<()> {
        ensure!(self[other].placed, Value, "cannot place ", global, " beside the detached ", other);
        self.move_global(global, self[other].module, if after { self[other].next } else { Some(other) })
    }
}
