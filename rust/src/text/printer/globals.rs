//! A module's outline, its globals, and the blocks of its functions.

use indexmap::IndexMap;
use rustc_hash::FxBuildHasher;

use super::Printer;
use super::slots::globals_in_order;
use super::struct_order::structs_in_order;
use crate::ir::intrinsics::is_target_intrinsic;
use crate::ir::*;

/// Where the comment after a label starts.
const COMMENT_COLUMN: usize = 50;

impl Printer<'_> {
    pub(super) fn whole_module(&mut self, module: Module) {
        let ctx = self.ctx;
        self.header(&ctx[module].props);
        self.struct_definitions(module);
        let globals = globals_in_order(ctx, module);
        self.comdat_definitions(&globals);
        let mut previous_kind = None;
        for global in globals {
            checkpoint_at(global.index());
            let kind = ctx[global].props.kind;
            self.put_if(previous_kind.replace(kind) != Some(kind) || kind == GlobalKind::Function, "\n");
            self.global(global);
            self.put_if(kind != GlobalKind::Function, "\n");
        }
        self.attribute_groups();
        self.module_metadata(module);
    }

    fn header(&mut self, props: &ModuleProps) {
        // A line break would end the comment, and turn the rest of the name into IR.
        if !props.name.is_empty() && !props.name.iter().any(|byte| b"\n\r\0".contains(byte)) {
            self.put("; ModuleID = '");
            self.out.extend_from_slice(&props.name);
            self.put("'\n");
        }
        if !props.source_filename.is_empty() {
            self.put("source_filename = ");
            self.string(&props.source_filename);
            self.put("\n");
        }
        for (key, value) in
            [("target datalayout = ", props.data_layout.as_bytes()), ("target triple = ", &props.triple)]
        {
            if !value.is_empty() {
                self.put(key);
                self.verbatim_string(value);
                self.put("\n");
            }
        }
        self.put_if(!props.assembly.is_empty(), "\n");
        for line in props.assembly.split_inclusive(|&byte| byte == b'\n') {
            self.put("module asm ");
            self.string(line.strip_suffix(b"\n").unwrap_or(line));
            self.put("\n");
        }
    }

    fn struct_definitions(&mut self, module: Module) {
        let ctx = self.ctx;
        let mut structs = structs_in_order(ctx, module);
        self.slots.number_structs(ctx, &structs);
        structs.sort_by_key(|&ty| ctx[ty].kind.struct_name() != Some(b""));
        self.put_if(!structs.is_empty(), "\n");
        for ty in structs {
            let TypeKind::Struct(body) = &ctx[ty].kind else { continue };
            self.ty(ty);
            self.put(" = type ");
            self.struct_body(body);
            self.put("\n");
        }
    }

    /// Those of functions come first.
    fn comdat_definitions(&mut self, globals: &[Global]) {
        let ctx = self.ctx;
        let mut comdats = IndexMap::<&[u8], ComdatSelection, FxBuildHasher>::default();
        for kind in [GlobalKind::Function, GlobalKind::Variable] {
            let members = globals.iter().map(|&global| &ctx[global].props).filter(|props| props.kind == kind);
            for comdat in members.filter_map(|props| props.comdat.as_ref()) {
                comdats.entry(&comdat.name).or_insert(comdat.selection);
            }
        }
        for (name, selection) in comdats {
            self.put("\n$");
            self.name(name);
            self.put(" = comdat");
            self.word(selection.name());
            self.put("\n");
        }
    }

    pub(super) fn global(&mut self, global: Global) {
        match self.ctx[global].props.kind {
            GlobalKind::Variable => self.variable(global),
            GlobalKind::Alias | GlobalKind::IFunc => self.alias(global),
            GlobalKind::Function => self.function(global),
        }
    }

    fn linkage_and_visibility(&mut self, props: &GlobalProps) {
        if props.linkage != Linkage::External {
            self.word(props.linkage.name());
        }
        self.put_if(props.dso_local && !props.is_implicitly_dso_local(), " dso_local");
        if props.visibility != Visibility::Default {
            self.word(props.visibility.name());
        }
        if let Some(storage) = props.dll_storage.filter(|_| props.kind != GlobalKind::IFunc) {
            self.word(storage.name());
        }
    }

    fn thread_local_and_unnamed_addr(&mut self, props: &GlobalProps) {
        match props.thread_local.filter(|_| props.kind != GlobalKind::Function) {
            Some(ThreadLocalMode::GeneralDynamic) => self.put(" thread_local"),
            Some(mode) => self.display(format_args!(" thread_local({})", mode.name())),
            None => {}
        }
        if let Some(unnamed) = props.unnamed_addr {
            self.word(unnamed.name());
        }
    }

    /// The key and the string, unless that is absent or empty.
    fn string_property(&mut self, key: &str, text: &Option<Text>) {
        if let Some(text) = text.as_deref().filter(|text| !text.is_empty()) {
            self.put(key);
            self.string(text);
        }
    }

    fn comdat_and_align(&mut self, global: Global, separator: &str) {
        let ctx = self.ctx;
        let props = &ctx[global].props;
        if let Some(comdat) = &props.comdat {
            self.put(separator);
            self.put("comdat");
            if *comdat.name != *ctx.name(global) {
                self.put("($");
                self.name(&comdat.name);
                self.put(")");
            }
        }
        if let Some(align) = props.align {
            self.put(separator);
            self.put("align ");
            self.unsigned(align.bytes());
        }
    }

    fn variable(&mut self, global: Global) {
        let ctx = self.ctx;
        let props = &ctx[global].props;
        let initializer = ctx.global_operand(global, GlobalSlot::Initializer);
        self.operand(global.into());
        self.put(" =");
        self.put_if(initializer.is_none() && props.linkage == Linkage::External, " external");
        self.linkage_and_visibility(props);
        self.thread_local_and_unnamed_addr(props);
        self.address_space(self.space_of(ctx[global].ty), false);
        self.put_if(props.externally_initialized, " externally_initialized");
        self.put(if props.constant { " constant " } else { " global " });
        self.ty(props.value_type);
        if let Some(initializer) = initializer {
            self.put(" ");
            self.operand(initializer);
        }
        self.string_property(", section ", &props.section);
        self.string_property(", partition ", &props.partition);
        if let Some(model) = props.code_model {
            self.display(format_args!(", code_model \"{}\"", model.name()));
        }
        for sanitizer in Sanitizer::ALL.iter().filter(|&&it| props.sanitizers[it as usize]) {
            self.put(", ");
            self.put(sanitizer.name());
        }
        self.comdat_and_align(global, ", ");
        self.attachments(props.attachments, ", ");
        self.group_reference(ctx[props.attributes].function);
    }

    /// An alias or an ifunc.
    fn alias(&mut self, global: Global) {
        let ctx = self.ctx;
        let props = &ctx[global].props;
        self.operand(global.into());
        self.put(" =");
        self.linkage_and_visibility(props);
        if props.kind == GlobalKind::Alias {
            self.thread_local_and_unnamed_addr(props);
        }
        self.word(props.kind.name());
        self.put(" ");
        self.ty(props.value_type);
        self.put(", ");
        // The reader takes these without their type.
        let is_bare = |constant: Constant| matches!(ctx[constant].kind, ConstantKind::Expr(_));
        match ctx.global_operand(global, GlobalSlot::Initializer) {
            Some(target) if target.as_constant().is_some_and(is_bare) => self.operand(target),
            Some(target) => self.typed_operand(target),
            None => self.put("<badref>"),
        }
        self.string_property(", partition ", &props.partition);
        self.attachments(props.attachments, ", ");
    }

    fn function(&mut self, function: Global) {
        let ctx = self.ctx;
        let props = &ctx[function].props;
        let (name, is_definition) = (ctx.name(function), ctx[function].first.is_some());
        self.attribute_comment(ctx[props.attributes].function);
        let is_known = || Intrinsic::from_name(name).is_some() || is_target_intrinsic(name);
        self.put_if(name.starts_with(b"llvm.") && !is_known(), "; Unknown intrinsic\n");
        if is_definition {
            self.put("define");
        } else {
            self.put("declare");
            self.attachments(props.attachments, " ");
        }
        self.linkage_and_visibility(props);
        self.calling_convention(props.calling_convention);
        self.signature(function, is_definition);
        self.thread_local_and_unnamed_addr(props);
        self.code_address_space(ctx[function].ty);
        self.group_reference(ctx[props.attributes].function);
        self.string_property(" section ", &props.section);
        self.string_property(" partition ", &props.partition);
        self.comdat_and_align(function, " ");
        if let Some(collector) = &props.gc {
            self.put(" gc ");
            self.verbatim_string(collector);
        }
        let slots = [GlobalSlot::Prefix, GlobalSlot::Prologue, GlobalSlot::Personality];
        for (key, slot) in [" prefix ", " prologue ", " personality "].into_iter().zip(slots) {
            if let Some(value) = ctx.global_operand(function, slot) {
                self.put(key);
                self.typed_operand(value);
            }
        }
        if is_definition {
            self.attachments(props.attachments, " ");
            self.put(" {");
            for block in ctx.blocks(function) {
                self.put("\n");
                self.block(block);
            }
            self.put("}");
        }
        self.put("\n");
    }

    fn signature(&mut self, function: Global, with_names: bool) {
        let ctx = self.ctx;
        let GlobalData { props, arguments, .. } = &ctx[function];
        let TypeKind::Function(signature) = &ctx[props.value_type].kind else { return };
        let attributes = &ctx[props.attributes];
        self.attributes(attributes.ret);
        self.put(" ");
        self.ty(signature.ret);
        self.put(" ");
        self.operand(function.into());
        self.put("(");
        self.list(arguments.iter().enumerate(), |this, (index, &argument)| {
            this.ty(ctx[argument].ty);
            this.attributes(attributes.param(index));
            if with_names {
                this.identifier(" %", argument.into());
            }
        });
        self.close_parameters(arguments.len(), signature.vararg);
    }

    pub(super) fn calling_convention(&mut self, convention: CallingConvention) {
        if convention != CallingConvention::C {
            self.put(" ");
            self.display(convention);
        }
    }

    pub(super) fn block(&mut self, block: Block) {
        let ctx = self.ctx;
        let is_entry = ctx[block].function.is_some() && ctx[block].previous.is_none();
        if !is_entry || !ctx.name(block).is_empty() {
            let line_start = self.out.len();
            self.identifier("", block.into());
            self.put(":");
            if !is_entry {
                self.out.resize((line_start + COMMENT_COLUMN).max(self.out.len() + 1), b' ');
                self.predecessors(block);
            }
            self.put("\n");
        }
        let has_records = ctx.has_debug_records();
        for inst in ctx.insts(block) {
            checkpoint_at(inst.index());
            if has_records {
                self.debug_records(inst.into());
            }
            self.put("  ");
            self.instruction(inst);
            self.put("\n");
        }
        self.debug_records(block.into());
    }

    fn predecessors(&mut self, block: Block) {
        let ctx = self.ctx;
        let users = ctx.users(block).filter_map(Value::as_inst).map(|inst| &ctx[inst]);
        let mut sources =
            users.filter(|user| user.opcode.is_terminator()).filter_map(|user| user.block).peekable();
        self.put(if sources.peek().is_some() { "; preds = " } else { "; No predecessors!" });
        self.list(sources, |this, source| this.identifier("%", source.into()));
    }
}
