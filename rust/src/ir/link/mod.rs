//! Copying IR, within a context or between two: cloning modules and functions, and linking.

mod code;
mod extract;
mod linker;
mod lowered;
mod metadata;
mod module_flags;
mod payloads;

use rustc_hash::FxHashMap;

pub use self::linker::LinkMarks;
use super::*;
use crate::{ensure, error};

#[derive(Clone, Copy, PartialEq, Eq)]
enum Purpose {
    CloneModule,
    /// Globals, and the metadata that belongs to the module, are shared. With the function's `DISubprogram`.
    CloneFunction(Option<Md>),
    Link,
}

/// Maps what it is given to a copy, made on first need.
struct Importer<'c> {
    /// `None` when the source is in the destination's own context.
    from: Option<&'c Context>,
    to: &'c mut Context,
    module: Module,
    purpose: Purpose,
    types: FxHashMap<Type, Type>,
    /// Globals, constants and blocks.
    values: FxHashMap<Value, Value>,
    /// The arguments and instructions of the function at hand.
    locals: FxHashMap<Value, Value>,
    metadata: FxHashMap<Md, Md>,
    attributes: FxHashMap<AttrList, AttrList>,
    /// Each global and its copy, in the order that they were met.
    copied: Vec<(Global, Global)>,
    /// How many of `copied` have their contents.
    finished: usize,
}

impl Context {
    /// A fresh context that holds a copy of `module`.
    pub fn extract_module(&self, module: Module) -> Result<(Context, Module)> {
        if let Some(twin) = self.twin_if_all_of(module) {
            return Ok((twin, module));
        }
        let mut fresh = Context::new();
        let copy = clone_module(Some(self), module, &mut fresh)?;
        Ok((fresh, copy))
    }

    /// Copies a module of `from`, or else of this context. A failure changes nothing.
    pub fn import_module(&mut self, from: Option<&Context>, module: Module) -> Result<Module> {
        self.atomically(|ctx| clone_module(from, module, ctx))
    }

    /// A copy at the end of the same module. Its recursive calls still go to the original. Without a name it
    /// gets the original's, with a suffix.
    pub fn clone_function(&mut self, function: Global, name: Option<&[u8]>) -> Result<Global> {
        let GlobalData { module, ty, ref props, .. } = self[function];
        let subprogram =
            self[props.attachments].iter().find(|(kind, _)| *kind == MdKind::DBG).map(|&(_, md)| md);
        let props = GlobalProps { comdat: None, ..props.clone() };
        self.atomically(|ctx| {
            let original = Text::from(ctx.name(function));
            let copy = ctx.append_global(module, if name.is_some() { b"" } else { &original }, ty, props);
            let mut importer = Importer::new(None, ctx, module, Purpose::CloneFunction(subprogram));
            importer.begin_copy(function, copy);
            importer.values.remove(&function.into());
            importer.finish()?;
            name.map_or(Ok(()), |name| ctx.rename(copy.into(), name)).map(|()| copy)
        })
    }
}

fn clone_module(from: Option<&Context>, source: Module, to: &mut Context) -> Result<Module> {
    let props = from.unwrap_or(to)[source].props.clone();
    let module = to.create_module(ModuleProps::default());
    let mut importer = Importer::new(from, to, module, Purpose::CloneModule);
    for global in importer.source().globals(source).collect::<Vec<_>>() {
        importer.global(global)?;
    }
    let mut named_metadata = props.named_metadata.clone();
    for md in named_metadata.values_mut().flatten() {
        *md = importer.md(*md)?;
    }
    importer.finish()?;
    to.edit_module(module, |empty| *empty = ModuleProps { named_metadata, ..props });
    Ok(module)
}

impl<'c> Importer<'c> {
    fn new(from: Option<&'c Context>, to: &'c mut Context, module: Module, purpose: Purpose) -> Self {
        // Attachments print in the order that their kinds were met.
        for name in from.iter().flat_map(|from| from.custom_md_kinds()) {
            to.md_kind(name);
        }
        let (types, values, locals, metadata, attributes) = Default::default();
        Self {
            from,
            to,
            module,
            purpose,
            types,
            values,
            locals,
            metadata,
            attributes,
            copied: Vec::new(),
            finished: 0,
        }
    }

    #[inline]
    fn source(&self) -> &Context {
        self.from.unwrap_or(self.to)
    }

    /// A constant, global, block or metadata.
    fn value(&mut self, value: Value) -> Result<Value> {
        if let Some(&known) = self.values.get(&value) {
            return Ok(known);
        }
        match value.kind() {
            ValueKind::Constant(constant) => self.constant(constant),
            ValueKind::Md(md) => self.md(md).map(Value::from),
            _ if matches!(self.purpose, Purpose::CloneFunction(_))
                && self.source().module_of(value).is_some() =>
            {
                Ok(value)
            }
            ValueKind::Global(global) => self.global(global).map(Value::from),
            ValueKind::Block(block) => {
                let function = self.source()[block].function.ok_or_else(uses_detached)?;
                self.global(function)?;
                let lost = || {
                    error!(Link, "a block's address is taken, but its function is not the one that is kept")
                };
                self.values.get(&value).copied().ok_or_else(lost)
            }
            ValueKind::Inst(_) | ValueKind::Argument(_) => Err(uses_detached()),
        }
    }

    /// Recurses no deeper than constants nest.
    fn constant(&mut self, constant: Constant) -> Result<Value> {
        let ConstantData { ref kind, ty, module, .. } = self.source()[constant];
        if self.from.is_none() && module.is_none() {
            return Ok(constant.into());
        }
        let (mut kind, mut operands) = (kind.clone(), self.source().constant_operands(constant).to_vec());
        match &mut kind {
            ConstantKind::Expr(expr) => expr.source = expr.source.map(|ty| self.ty(ty)).transpose()?,
            ConstantKind::InlineAsm(asm) => asm.function_type = self.ty(asm.function_type)?,
            _ => {}
        }
        for operand in &mut operands {
            *operand = self.value(*operand)?;
        }
        let ty = self.ty(ty)?;
        let copy = self.to.rebuild_constant(kind, ty, &operands)?;
        self.values.insert(constant.into(), copy);
        Ok(copy)
    }

    fn global(&mut self, global: Global) -> Result<Global> {
        if let Some(known) = self.values.get(&global.into()).and_then(|known| known.as_global()) {
            return Ok(known);
        }
        ensure!(
            self.source()[global].placed,
            Value,
            "cannot copy a module that uses the detached global ",
            self.source().name(global)
        );
        let copy = self.new_global(global)?;
        self.begin_copy(global, copy);
        Ok(copy)
    }

    /// With the name and the plain properties of `global`.
    fn new_global(&mut self, global: Global) -> Result<Global> {
        let name = Text::from(self.source().name(global));
        let (ty, props) = (self.ty(self.source()[global].ty)?, self.props(global)?);
        // A symbol has to keep its name, so a local one that has it gives way.
        let holder = self.to.find_global(self.module, &name).filter(|_| !props.linkage.is_local());
        if let Some(holder) = holder {
            self.to.set_name(holder, b"");
        }
        let copy = self.to.append_global(self.module, &name, ty, props);
        if let Some(holder) = holder {
            self.to.set_name(holder, &name);
        }
        Ok(copy)
    }

    /// Without attachments, which may name globals.
    fn props(&mut self, global: Global) -> Result<GlobalProps> {
        let props = self.source()[global].props.clone();
        let (value_type, attributes) = (self.ty(props.value_type)?, self.attr_list(props.attributes)?);
        Ok(GlobalProps { value_type, attributes, attachments: Attachments::EMPTY, ..props })
    }

    /// Makes the blocks at once, since a constant may hold their addresses. `finish` does the rest.
    fn begin_copy(&mut self, global: Global, copy: Global) {
        self.values.insert(global.into(), copy.into());
        self.copied.push((global, copy));
        let mut rest = self.source()[global].first;
        while let Some(block) = rest {
            let new = self.to.add_block(copy, b"", None);
            self.copy_name(block.into(), new.into());
            self.values.insert(block.into(), new.into());
            rest = self.source()[block].next;
        }
    }

    /// Gives every global that was met its contents, which may meet more.
    fn finish(&mut self) -> Result<()> {
        while let Some(&(global, copy)) = self.copied.get(self.finished) {
            self.finished += 1;
            for slot in GlobalSlot::ALL {
                let held =
                    self.source().global_operand(global, slot).map(|held| self.value(held)).transpose()?;
                self.to.set_global_operand(copy, slot, held);
            }
            let attachments = self.attachments(self.source()[global].props.attachments)?;
            if attachments != self.to[copy].props.attachments {
                self.to.edit_global(copy, |props| props.attachments = attachments);
            }
            self.copy_body(global, copy)?;
        }
        Ok(())
    }

    #[inline]
    fn copy_name(&mut self, from: Value, to: Value) {
        let name = self.source().name(from);
        if !name.is_empty() {
            let name = smallvec::SmallVec::<[u8; 64]>::from_slice(name);
            self.to.set_name(to, &name);
        }
    }
}

fn uses_detached() -> Error {
    error!(Value, "cannot copy code that uses a detached instruction or block")
}
