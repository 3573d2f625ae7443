//! Linking, by LLVM's rules. What is local, `linkonce`, `available_externally` or only declared comes along
//! only if something uses it.

use rustc_hash::{FxHashMap, FxHashSet};

use super::{Importer, Purpose};
use crate::ir::*;
use crate::{ensure, error};

/// Which module's version of a symbol or comdat is kept.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Side {
    Ours,
    Theirs,
}

/// What linking adds to the result that LLVM's would give.
#[derive(Clone, Copy)]
pub enum LinkMarks {
    None,
    /// Which code is a compiler's, where only one of the modules is.
    Lowered,
}

impl Context {
    /// Links a module of `from`, or else of this context, into `module`. A failure changes nothing.
    pub fn link(
        &mut self,
        module: Module,
        from: Option<&Context>,
        other: Module,
        marks: LinkMarks,
    ) -> Result<()> {
        ensure!(from.is_some() || module != other, Value, "a module cannot be linked with itself");
        self.atomically(|ctx| {
            let mut importer = Importer::new(from, ctx, module, Purpose::Link);
            match marks {
                LinkMarks::None => importer.link(other),
                LinkMarks::Lowered => importer.link_keeping_rules(other),
            }
        })
    }
}

fn is_weak_for_linker(linkage: Linkage) -> bool {
    linkage.is_interposable() || matches!(linkage, Linkage::LinkOnceOdr | Linkage::WeakOdr)
}

fn is_declaration_for_linker(ctx: &Context, global: Global) -> bool {
    ctx.is_declaration(global) || ctx[global].props.linkage == Linkage::AvailableExternally
}

fn size(ctx: &Context, global: Global) -> u64 {
    ctx.layout_of(global).size_of(ctx, ctx[global].props.value_type)
}

fn comdat_members(ctx: &Context, module: Module) -> FxHashMap<Text, Vec<Global>> {
    let mut members = FxHashMap::<Text, Vec<Global>>::default();
    for global in ctx.globals(module) {
        if let Some(comdat) = &ctx[global].props.comdat {
            members.entry(comdat.name.clone()).or_default().push(global);
        }
    }
    members
}

impl Importer<'_> {
    pub(super) fn link(&mut self, other: Module) -> Result<()> {
        let globals: Vec<Global> = self.source().globals(other).collect();
        let mut comdats = comdat_members(self.source(), other);
        let beaten = self.resolve_comdats(other, &globals)?;
        let (mut wanted, mut arrays) = (Vec::new(), Vec::new());
        for &global in &globals {
            let linkage = self.source()[global].props.linkage;
            let is_beaten = beaten.contains(&global);
            match self.counterpart(global)? {
                Some(ours)
                    if linkage == Linkage::Appending || self.to[ours].props.linkage == Linkage::Appending =>
                {
                    self.values.insert(global.into(), ours.into());
                    arrays.push((global, ours));
                }
                Some(ours) => self.merge(global, ours, is_beaten)?,
                None if is_beaten
                    || linkage.is_discardable_if_unused()
                    || self.source().is_declaration(global) => {}
                None => wanted.push(global),
            }
        }
        wanted.into_iter().try_for_each(|global| self.global(global).map(drop))?;
        let tails =
            arrays.iter().map(|&(global, ours)| self.appended(global, ours)).collect::<Result<Vec<_>>>()?;
        self.link_module_props(other)?;
        // A comdat comes whole, once any of it does.
        let mut seen = 0;
        while let Some(&(global, _)) = self.copied.get(seen) {
            seen += 1;
            let comdat = self.source()[global].props.comdat.as_ref().filter(|_| !beaten.contains(&global));
            for member in comdat.and_then(|comdat| comdats.remove(&comdat.name)).unwrap_or_default() {
                self.global(member)?;
            }
            self.finish()?;
        }
        arrays.into_iter().zip(tails).try_for_each(|((_, ours), tail)| self.append(ours, tail))
    }

    /// Returns their members of the comdats where ours stay. Where theirs win, ours become declarations.
    fn resolve_comdats(&mut self, other: Module, globals: &[Global]) -> Result<FxHashSet<Global>> {
        let mut ours = comdat_members(self.to, self.module);
        let (mut kept, mut beaten) = (FxHashSet::default(), FxHashSet::default());
        for &global in globals {
            let Some(comdat) = self.source()[global].props.comdat.clone() else { continue };
            if let Some(members) = ours.remove(&comdat.name) {
                match self.choose_comdat(other, &comdat, members[0])? {
                    Some(Side::Ours) => _ = kept.insert(comdat.name.clone()),
                    Some(Side::Theirs) => members.into_iter().try_for_each(|member| self.strip(member))?,
                    None => {}
                }
            }
            if kept.contains(&comdat.name) {
                beaten.insert(global);
            }
        }
        Ok(beaten)
    }

    /// `None` keeps both.
    fn choose_comdat(&mut self, other: Module, theirs: &Comdat, member: Global) -> Result<Option<Side>> {
        use ComdatSelection::*;
        let name = &*theirs.name;
        let selection =
            match (self.to[member].props.comdat.as_ref().map_or(Any, |it| it.selection), theirs.selection) {
                (Any, Any) => return Ok(Some(Side::Ours)),
                (NoDeduplicate, NoDeduplicate) => return Ok(None),
                (Any | Largest, Any | Largest) => Largest,
                (ours, theirs) => {
                    ensure!(
                        ours == theirs,
                        Link,
                        "the comdat ",
                        name,
                        " is both ",
                        ours.name(),
                        " and ",
                        theirs.name()
                    );
                    ours
                }
            };
        let key = |ctx: &Context, module| {
            ctx.find_global(module, name).filter(|&it| ctx[it].props.kind == GlobalKind::Variable)
        };
        let keys = key(self.to, self.module).zip(key(self.source(), other));
        let (ours, theirs) =
            keys.ok_or_else(|| error!(Link, "the comdat ", name, " needs a variable of its name"))?;
        let sizes = (size(self.to, ours), size(self.source(), theirs));
        let agree = match selection {
            Largest => return Ok(Some(if sizes.1 > sizes.0 { Side::Theirs } else { Side::Ours })),
            SameSize => sizes.0 == sizes.1,
            _ => {
                let data = self.source().global_operand(theirs, GlobalSlot::Initializer);
                let plain = data.filter(|&data| self.source().module_of(data).is_none());
                plain.map(|data| self.value(data)).transpose()?
                    == self.to.global_operand(ours, GlobalSlot::Initializer)
            }
        };
        ensure!(
            agree,
            Link,
            "the two versions of the comdat ",
            name,
            " break its ",
            selection.name(),
            " rule"
        );
        Ok(Some(Side::Ours))
    }

    /// Makes one of ours a declaration.
    fn strip(&mut self, global: Global) -> Result<()> {
        self.to.erase_body(global)?;
        GlobalSlot::ALL.into_iter().for_each(|slot| self.to.set_global_operand(global, slot, None));
        self.to.edit_global(global, |props| {
            (props.linkage, props.comdat, props.attachments) = (Linkage::External, None, Attachments::EMPTY);
        });
        Ok(())
    }

    /// Our symbol that theirs links with.
    fn counterpart(&mut self, global: Global) -> Result<Option<Global>> {
        let name = Text::from(self.source().name(global));
        let is_local = self.source()[global].props.linkage.is_local();
        let links = |&ours: &Global| !is_local && !self.to[ours].props.linkage.is_local();
        let Some(ours) = self.to.find_global(self.module, &name).filter(links) else { return Ok(None) };
        let same_space = self.ty(self.source()[global].ty)? == self.to[ours].ty;
        ensure!(same_space, Link, "the symbol ", &*name, " is in two address spaces");
        Ok(Some(ours))
    }

    fn choose(&self, theirs: Global, ours: Global) -> Result<Side> {
        use Linkage::*;
        let (from, to) = (self.source(), &*self.to);
        let (their_linkage, our_linkage) = (from[theirs].props.linkage, to[ours].props.linkage);
        let theirs_wins = match their_linkage {
            _ if from.is_declaration(theirs) => false,
            AvailableExternally => {
                to.is_declaration(ours) || (our_linkage == AvailableExternally && from.is_used(theirs))
            }
            _ if is_declaration_for_linker(to, ours) => true,
            Common if our_linkage == Common => size(from, theirs) > size(to, ours),
            Common => is_weak_for_linker(our_linkage),
            Weak | WeakOdr => matches!(our_linkage, LinkOnce | LinkOnceOdr),
            LinkOnce | LinkOnceOdr => false,
            External | Private | Internal | Appending | ExternWeak => {
                ensure!(is_weak_for_linker(our_linkage), Link, "both modules define ", ours);
                true
            }
        };
        Ok(if theirs_wins { Side::Theirs } else { Side::Ours })
    }

    /// Handles to ours stay good, unless theirs wins and is of another kind or type.
    fn merge(&mut self, theirs: Global, mut ours: Global, is_beaten: bool) -> Result<()> {
        let side = if is_beaten { Side::Ours } else { self.choose(theirs, ours)? };
        let (old, new) = (self.to[ours].props.clone(), self.props(theirs)?);
        let both_declared = self.to.is_declaration(ours) && self.source().is_declaration(theirs);
        if side == Side::Ours {
            self.values.insert(theirs.into(), ours.into());
        } else if (old.kind, old.value_type) == (new.kind, new.value_type) {
            self.strip(ours)?;
            self.to[ours].arguments.clone().into_iter().for_each(|argument| self.to.set_name(argument, b""));
            self.to.edit_global(ours, |props| *props = new.clone());
            self.begin_copy(theirs, ours);
        } else {
            ours = self.supplant(ours, new.clone())?;
            self.begin_copy(theirs, ours);
        }
        let visibility = [Visibility::Hidden, Visibility::Protected]
            .into_iter()
            .find(|it| [old.visibility, new.visibility].contains(it));
        self.to.edit_global(ours, |props| {
            props.visibility = visibility.unwrap_or(Visibility::Default);
            props.unnamed_addr = old.unnamed_addr.min(new.unnamed_addr);
            props.constant &= !both_declared || (old.constant && new.constant);
            if (old.linkage, new.linkage) == (Linkage::Common, Linkage::Common) {
                props.align = old.align.max(new.align);
            }
        });
        Ok(())
    }

    /// Puts a new global in the place of one of ours, with its name and its uses.
    fn supplant(&mut self, old: Global, props: GlobalProps) -> Result<Global> {
        let new = self.to.create_global(self.module, self.to[old].ty, props);
        self.to.place_global(new, Some(old));
        self.to.take_name(new, old);
        self.to.replace_all_uses(&[(old.into(), new.into())])?;
        self.to.erase_global(old).map(|()| new)
    }

    /// Their part of an `appending` array, in a global that holds it until ours can be replaced.
    fn appended(&mut self, theirs: Global, ours: Global) -> Result<Global> {
        let (old, new) = (self.to[ours].props.clone(), self.props(theirs)?);
        let element = |ty: Type| {
            if let TypeKind::Array { element, .. } = self.to[ty].kind { Some(element) } else { None }
        };
        let facts = |props: &GlobalProps| {
            (props.linkage, props.constant, props.section.clone(), element(props.value_type))
        };
        let agree = facts(&old) == facts(&new) && element(old.value_type).is_some();
        ensure!(agree, Link, "expected ", ours, " to be an appending array of one kind in both modules");
        let data = self
            .source()
            .global_operand(theirs, GlobalSlot::Initializer)
            .map(|data| self.value(data))
            .transpose()?;
        let holder = self.to.create_global(self.module, self.to[ours].ty, new);
        self.to.set_global_operand(holder, GlobalSlot::Initializer, data);
        Ok(holder)
    }

    fn append(&mut self, ours: Global, holder: Global) -> Result<()> {
        let mut elements = Vec::new();
        for data in [ours, holder]
            .map(|global| self.to.global_operand(global, GlobalSlot::Initializer))
            .into_iter()
            .flatten()
        {
            elements.extend(self.to.constant_elements(data)?.unwrap_or_default());
        }
        let props = self.to[ours].props.clone();
        let element = self.to.element_type(props.value_type, 0).unwrap_or(Type::I8);
        let value_type = self.to.array_type(element, elements.len() as u64)?;
        let data = self.to.const_aggregate(value_type, &elements)?;
        self.to.set_global_operand(holder, GlobalSlot::Initializer, Some(data));
        let joined = self.supplant(ours, GlobalProps { value_type, ..props })?;
        self.to.set_global_operand(
            joined,
            GlobalSlot::Initializer,
            self.to.global_operand(holder, GlobalSlot::Initializer),
        );
        self.to.erase_global(holder)
    }

    fn link_module_props(&mut self, other: Module) -> Result<()> {
        let (theirs, mut props) = (self.source()[other].props.clone(), self.to[self.module].props.clone());
        if props.triple.is_empty() {
            props.triple = theirs.triple;
        }
        if props.data_layout.as_bytes().is_empty() {
            props.data_layout = theirs.data_layout;
        }
        props.assembly = [props.assembly, theirs.assembly].concat().into();
        for (name, nodes) in theirs.named_metadata {
            let nodes = nodes.into_iter().map(|node| self.md(node)).collect::<Result<Vec<_>>>()?;
            let is_flags = *name == *b"llvm.module.flags";
            let ours = props.named_metadata.entry(name).or_default();
            if is_flags { self.to.merge_module_flags(ours, &nodes)? } else { ours.extend(nodes) }
        }
        self.to.edit_module(self.module, |old| *old = props);
        Ok(())
    }
}
