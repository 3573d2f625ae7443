//! Linkage, variables, aliases and ifuncs.

use rustc_hash::FxHashSet;

use super::constants::strip_pointer_casts;
use super::{FaultPlace, Verifier};
use crate::ir::*;

impl Verifier<'_> {
    pub(super) fn global(&mut self, global: Global) {
        let ctx = self.ctx;
        self.place = FaultPlace { global: Some(global), ..FaultPlace::default() };
        self.report(self.check_linkage(global));
        self.report(self.check_visibility(global));
        self.report(self.check_comdat(global));
        self.global_attachments(global);
        for operand in GlobalSlot::ALL.into_iter().filter_map(|slot| ctx.global_operand(global, slot)) {
            self.report(self.check_in_module(operand));
            self.constant(operand);
        }
        let outcome = match ctx[global].props.kind {
            GlobalKind::Variable => self.check_variable(global),
            GlobalKind::Alias => self.check_alias(global),
            GlobalKind::IFunc => self.check_ifunc(global),
            GlobalKind::Function => return self.function(global),
        };
        self.report(outcome);
    }

    /// Whether the object file will lack a definition of it.
    fn is_defined_elsewhere(&self, global: Global) -> bool {
        self.ctx.is_declaration(global) || self.ctx[global].props.linkage == Linkage::AvailableExternally
    }

    fn check_linkage(&self, global: Global) -> Result<()> {
        let ctx = self.ctx;
        let GlobalProps { kind, linkage, value_type, .. } = ctx[global].props;
        let is_declaration = ctx.is_declaration(global);
        require!(
            !is_declaration || matches!(linkage, Linkage::External | Linkage::ExternWeak),
            "a declaration has external or extern_weak linkage, not {}",
            linkage.name()
        );
        let suits = match linkage {
            Linkage::Appending => {
                matches!(ctx[value_type].kind, TypeKind::Array { .. }) && kind == GlobalKind::Variable
            }
            Linkage::Common => kind == GlobalKind::Variable,
            Linkage::ExternWeak => is_declaration || kind == GlobalKind::Variable,
            Linkage::AvailableExternally => kind != GlobalKind::IFunc,
            Linkage::External | Linkage::Private | Linkage::Internal => true,
            Linkage::LinkOnce | Linkage::LinkOnceOdr | Linkage::Weak | Linkage::WeakOdr => true,
        };
        require!(suits, "this {} of type {} cannot have {} linkage", kind.name(), value_type, linkage.name());
        Ok(())
    }

    fn check_visibility(&self, global: Global) -> Result<()> {
        let props = &self.ctx[global].props;
        require!(
            !props.linkage.is_local()
                || (props.visibility == Visibility::Default && props.dll_storage.is_none()),
            "{} linkage allows neither a visibility nor a DLL storage class",
            props.linkage.name()
        );
        match props.dll_storage {
            Some(DllStorage::Export) => {
                require!(props.visibility != Visibility::Hidden, "what is dllexport cannot be hidden");
            }
            Some(DllStorage::Import) => {
                let is_foreign = props.visibility == Visibility::Default && !props.dso_local;
                require!(is_foreign, "what is dllimport has default visibility and is not dso_local");
                require!(self.is_defined_elsewhere(global), "what is dllimport cannot be defined here");
            }
            None => {}
        }
        Ok(())
    }

    fn check_comdat(&self, global: Global) -> Result<()> {
        let ctx = self.ctx;
        let Some(comdat) = &ctx[global].props.comdat else { return Ok(()) };
        require!(!self.is_defined_elsewhere(global), "a declaration cannot be in a comdat");
        require!(ctx[global].props.linkage != Linkage::Common, "a common variable cannot be in a comdat");
        if let Some(key) = ctx.find_global(self.module, &comdat.name)
            && ctx[key].props.linkage == Linkage::Private
        {
            require!(
                !is_coff(&ctx[self.module].props.triple),
                "in COFF, the key {} of a comdat cannot be private",
                key
            );
        }
        Ok(())
    }

    fn check_variable(&self, global: Global) -> Result<()> {
        let ctx = self.ctx;
        let GlobalProps { value_type: ty, linkage, constant, .. } = ctx[global].props;
        let facts = ctx.type_facts(ty);
        require!(!facts.scalable && !facts.barred_from_globals, "a global cannot be of type {}", ty);
        let initializer = ctx.global_operand(global, GlobalSlot::Initializer);
        if let Some(initializer) = initializer {
            ctx.expect_type(initializer, ty)?;
            require!(facts.sized, "an initializer needs a sized type, got {}", ty);
            if linkage == Linkage::Common {
                require!(ctx.is_zero(initializer), "a common variable starts as zero, not {}", initializer);
                require!(!constant, "a common variable cannot be constant");
            }
        }
        let lists_functions = match ctx.name(global) {
            b"llvm.global_ctors" | b"llvm.global_dtors" => true,
            b"llvm.used" | b"llvm.compiler.used" => false,
            _ => return Ok(()),
        };
        require!(initializer.is_none() || linkage == Linkage::Appending, "expected appending linkage");
        require!(ctx.users(global).all(|user| user.as_constant().is_some()), "nothing may use this variable");
        match ctx[ty].kind {
            TypeKind::Array { element, .. } if lists_functions => self.check_constructor_type(element),
            TypeKind::Array { element, .. } => self.check_used_list(element, initializer),
            _ => Ok(()),
        }
    }

    fn check_constructor_type(&self, element: Type) -> Result<()> {
        let ctx = self.ctx;
        let code_pointer = TypeKind::Pointer(self.layout.program_address_space());
        let fits = matches!(
            ctx.struct_body(element).map(|body| &*body.fields),
            Some(&[Type::I32, function, data]) if ctx[function].kind == code_pointer && ctx.is_pointer(data)
        );
        require!(fits, "expected elements of type { i32, ptr, ptr }, got {}", element);
        Ok(())
    }

    fn check_used_list(&self, element: Type, initializer: Option<Value>) -> Result<()> {
        let ctx = self.ctx;
        require!(ctx.is_pointer(element), "expected an array of pointers, not of {}", element);
        let Some(list) = initializer.and_then(Value::as_constant) else { return Ok(()) };
        require!(ctx[list].kind == ConstantKind::Aggregate, "expected a list of globals, got {}", list);
        for &member in ctx.constant_operands(list) {
            let is_listable =
                |it: Global| !ctx.name(it).is_empty() && ctx[it].props.kind != GlobalKind::IFunc;
            let fits = strip_pointer_casts(ctx, member).as_global().is_some_and(is_listable);
            require!(fits, "expected a named variable, function or alias as a member, got {}", member);
        }
        Ok(())
    }

    /// The aliasee or resolver, and what is left of it under aliases, casts and offsets.
    fn resolve_target(&mut self, global: Global) -> Result<(Value, Value)> {
        let ctx = self.ctx;
        let target =
            ctx.global_operand(global, GlobalSlot::Initializer).ok_or_else(|| fault!("it has no target"))?;
        ctx.expect_type(target, ctx[global].ty)?;
        let base = self.aliasees.end(target, |value| match value.kind() {
            ValueKind::Global(alias) if ctx[alias].props.kind == GlobalKind::Alias => {
                ctx.global_operand(alias, GlobalSlot::Initializer)
            }
            ValueKind::Constant(constant) => ctx.constant_operands(constant).first().copied(),
            _ => None,
        });
        Ok((target, base.ok_or_else(|| fault!("its aliases form a cycle"))?))
    }

    /// An alias that it points to is judged in its own turn.
    fn check_alias(&mut self, alias: Global) -> Result<()> {
        let ctx = self.ctx;
        let (target, _) = self.resolve_target(alias)?;
        let is_available = |it: Global| ctx[it].props.linkage == Linkage::AvailableExternally;
        if is_available(alias) {
            let fits = target.as_global().is_some_and(is_available);
            require!(fits, "an available_externally alias points to a global that is so too, not {}", target);
            return Ok(());
        }
        let is_expression = matches!(ctx.constant_kind(target), Some(ConstantKind::Expr(_)));
        require!(
            is_expression || target.as_global().is_some(),
            "expected a global or an expression, got {}",
            target
        );
        let (mut pending, mut seen) = (vec![target], FxHashSet::default());
        while let Some(value) = pending.pop() {
            if let Some(global) = value.as_global() {
                let props = &ctx[global].props;
                require!(
                    !self.is_defined_elsewhere(global),
                    "an alias needs a definition, and {} is none",
                    global
                );
                let may_change = props.kind == GlobalKind::Alias && props.linkage.is_interposable();
                require!(
                    !may_change,
                    "an alias cannot point to the {} alias {}",
                    props.linkage.name(),
                    global
                );
            } else if let Some(constant) = value.as_constant().filter(|&it| seen.insert(it)) {
                pending.extend(ctx.constant_operands(constant));
            }
        }
        Ok(())
    }

    fn check_ifunc(&mut self, ifunc: Global) -> Result<()> {
        let ctx = self.ctx;
        let (target, base) = self.resolve_target(ifunc)?;
        let resolver = base.as_global().filter(|&it| ctx[it].props.kind == GlobalKind::Function);
        let resolver =
            resolver.ok_or_else(|| fault!("expected a function as the resolver, got {}", target))?;
        require!(!self.is_defined_elsewhere(resolver), "the resolver {} needs a definition", resolver);
        let ret = ctx.signature_of(resolver).ret;
        require!(ctx.is_pointer(ret), "the resolver {} must return a pointer, not {}", resolver, ret);
        Ok(())
    }
}

fn is_coff(triple: &[u8]) -> bool {
    let mut words = triple.split(|&byte| byte == b'-');
    let is_windows =
        words.any(|word| [&b"windows"[..], b"win32", b"uefi"].iter().any(|os| word.starts_with(os)));
    triple.ends_with(b"coff") && !triple.ends_with(b"xcoff")
        || is_windows && !triple.ends_with(b"elf") && !triple.ends_with(b"macho")
}
