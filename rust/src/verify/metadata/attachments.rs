//! Metadata attached to instructions and globals.

use super::Locations;
use crate::ir::Opcode::*;
use crate::ir::attributes::payload::Captures;
use crate::ir::*;
use crate::num::{FloatFormat, Int};
use crate::verify::Verifier;
use crate::verify::constants::strip_pointer_casts;

const TBAA: MdKind = MdKind::fixed("tbaa");
const PROF: MdKind = MdKind::fixed("prof");
const KCFI_TYPE: MdKind = MdKind::fixed("kcfi_type");

impl Verifier<'_> {
    pub fn instruction_attachments(&mut self, inst: Inst) {
        let ctx = self.ctx;
        for &(kind, md) in &ctx[ctx.inst_attachments(inst)] {
            let name = ctx.md_kind_name(kind);
            let names_loop = matches!(name, b"llvm.loop" | b"llvm.mem.parallel_loop_access");
            // Where LLVM drops debug info, it drops these or the locations in them.
            let is_debug_info = names_loop || matches!(name, b"heapallocsite" | b"DIAssignID");
            if self.checks_debug_info || !is_debug_info {
                self.reach(md, if names_loop { Locations::Allowed } else { Locations::Barred });
            }
            let outcome = self.check_carrier(inst, name).and_then(|()| match kind {
                TBAA => self.check_access_tag(md),
                _ => self.check_attachment(inst, name, md),
            });
            self.report(outcome.map_err(|error| within_kind(error, name)));
        }
    }

    /// That this kind of instruction can have this kind of attachment.
    fn check_carrier(&self, inst: Inst, name: &[u8]) -> Result<()> {
        let ctx = self.ctx;
        let InstData { opcode, ty, .. } = ctx[inst];
        let is_access = matches!(opcode, Load | Store | CmpXchg | AtomicRmw | Call);
        let (is_fit, wanted) = match name {
            b"tbaa" => (is_access || opcode == VaArg, "memory accesses and calls"),
            b"noalias.addrspace" => (is_access, "memory accesses and calls"),
            b"mmra" => {
                (is_access || opcode == Fence || opcode.is_call(), "memory accesses, fences and calls")
            }
            b"range" => (matches!(opcode, Load | Call | Invoke), "loads, calls and invokes"),
            b"fpmath" => (ctx.is_fp_or_fp_vector(ty), "floating-point results"),
            b"invariant.group" => (matches!(opcode, Load | Store), "loads and stores"),
            b"nonnull" | b"align" => (opcode == Load && ctx.is_pointer(ty), "loads of a pointer"),
            b"dereferenceable" | b"dereferenceable_or_null" => (
                matches!(opcode, Load | IntToPtr) && ctx.is_pointer(ty),
                "a load or inttoptr that gives a pointer",
            ),
            b"nofree" => (opcode == IntToPtr && ctx.is_pointer(ty), "an inttoptr that gives a pointer"),
            b"captures" => (
                ctx.as_store(inst).is_some_and(|it| ctx.is_pointer(ctx.type_of(it.value))),
                "stores of a pointer",
            ),
            b"memprof" | b"callsite" | b"callee_type" | b"alloc_token" => (opcode.is_call(), "calls"),
            _ => return Ok(()),
        };
        require!(is_fit, "it is only for {}", wanted);
        Ok(())
    }

    fn check_attachment(&mut self, inst: Inst, name: &[u8], md: Md) -> Result<()> {
        let ctx = self.ctx;
        let fields = self.elements(md).unwrap_or_default();
        let only = if let [only] = *fields { Some(only) } else { None };
        let size = || self.integer(only?).filter(|it| it.width() == 64)?.to_u64();
        let is_string = |&field: &Field| self.string(field).is_some();
        let (is_fit, wanted) = match name {
            b"range" => {
                return self.check_ranges(fields, ctx.int_width(ctx.scalar_type(ctx[inst].ty)), false);
            }
            b"noalias.addrspace" => return self.check_ranges(fields, Some(32), false),
            b"prof" => return self.check_profile(inst, fields),
            b"noalias" | b"alias.scope" => return self.check_alias_scopes(md),
            b"nonnull" | b"nofree" => (fields.is_empty(), "an empty node"),
            b"dereferenceable" | b"dereferenceable_or_null" => (size().is_some(), "one i64"),
            b"align" => (size().is_some_and(|it| Align::new(it).is_ok()), "one i64 that is an alignment"),
            b"fpmath" => {
                let error = only.and_then(|it| ctx.as_float(self.wrapped(it)?));
                let error = error.filter(|it| it.format() == FloatFormat::Float && it.is_finite());
                (error.is_some_and(|it| it.to_f64() > 0.0), "one positive float")
            }
            b"llvm.access.group" => {
                let is_group = |md: Md| ctx.node(md).is_some_and(|it| it.distinct && it.fields.is_empty());
                (fields.iter().all(|it| it.md().is_some_and(is_group)), "distinct empty nodes")
            }
            b"annotation" => {
                let is_note =
                    |it: &Field| is_string(it) || self.tuple(*it).is_some_and(|it| it.iter().all(is_string));
                (!fields.is_empty() && fields.iter().all(is_note), "strings, or tuples of them")
            }
            b"mmra" => {
                let is_tag = |fields: &[Field]| fields.len() == 2 && fields.iter().all(is_string);
                (
                    is_tag(fields) || fields.iter().all(|&it| self.tuple(it).is_some_and(is_tag)),
                    "pairs of strings",
                )
            }
            b"captures" => {
                let is_word = |&it: &Field| {
                    Captures::WORDS.iter().any(|(word, _)| self.string(it) == Some(word.as_bytes()))
                };
                (!fields.is_empty() && fields.iter().all(is_word), "the names of what is captured")
            }
            b"callsite" => (self.is_call_stack(fields), "a list of integers"),
            b"memprof" => {
                let is_context = |it: &Field| match self.tuple(*it) {
                    Some([stack, kind, ..]) => {
                        self.tuple(*stack).is_some_and(|it| self.is_call_stack(it)) && is_string(kind)
                    }
                    _ => false,
                };
                (
                    !fields.is_empty() && fields.iter().all(is_context),
                    "nodes that start with a call stack and a string",
                )
            }
            b"alloc_token" => (
                matches!(fields, [name, flag] if is_string(name) && self.integer(*flag).is_some()),
                "a string and an integer",
            ),
            b"callee_type" => {
                let type_name = |it: Field| self.string(*self.tuple(it)?.get(1)?);
                (
                    fields.iter().all(|&it| type_name(it).is_some_and(|it| it.ends_with(b".generalized"))),
                    "generalized types",
                )
            }
            _ => return Ok(()),
        };
        require!(is_fit, "expected {}", wanted);
        Ok(())
    }

    fn is_call_stack(&self, fields: &[Field]) -> bool {
        !fields.is_empty() && fields.iter().all(|&it| self.integer(it).is_some())
    }

    /// Pairs of a lower and an exclusive upper bound, which may wrap.
    fn check_ranges(&self, fields: &[Field], width: Option<u32>, may_be_full: bool) -> Result<()> {
        let bounds = fields.iter().map(|&it| self.integer(it).filter(|bound| Some(bound.width()) == width));
        let bounds: Vec<&Int> =
            bounds.collect::<Option<_>>().ok_or_else(|| fault!("expected integers of the value's type"))?;
        let (ranges @ [first, ..], []) = bounds.as_chunks::<2>() else {
            return Err(fault!("expected pairs of bounds"));
        };
        for [low, high] in ranges {
            require!(low != high || may_be_full && low.is_all_ones(), "a range cannot be empty or full");
        }
        let reaches = |[low, high]: &[&Int; 2], point: &Int| {
            low == high || point.sub(low).cmp_unsigned(&high.sub(low)).is_le()
        };
        for (index, pair) in ranges.windows(2).enumerate() {
            require!(pair[0][0].cmp_signed(pair[1][0]).is_lt(), "the ranges must ascend");
            for earlier in
                [Some(&pair[0]), (index + 2 == ranges.len()).then_some(first)].into_iter().flatten()
            {
                let touch = reaches(earlier, pair[1][0]) || reaches(&pair[1], earlier[0]);
                require!(!touch, "the ranges must neither overlap nor touch");
            }
        }
        Ok(())
    }

    fn check_profile(&self, inst: Inst, fields: &[Field]) -> Result<()> {
        let ctx = self.ctx;
        let edges = match ctx[inst].opcode {
            Br | Switch | IndirectBr | CallBr | Invoke => Some(ctx.successor_indices(inst).count()),
            Call => Some(1),
            Select => Some(2),
            _ => None,
        };
        let (name, rest) = self.split_profile(fields)?;
        match name {
            b"branch_weights" => {
                let edges = edges.ok_or_else(|| fault!("{} has no branches to weigh", ctx[inst].opcode))?;
                let weights = &rest[usize::from(self.string(rest[0]).is_some())..];
                let is_fit = weights.len() == edges || weights.len() == 1 && ctx[inst].opcode == Invoke;
                require!(is_fit, "expected {} weights, got {}", edges, weights.len());
                require!(
                    weights.iter().all(|&it| self.integer(it).is_some()),
                    "expected integers as weights"
                );
            }
            b"VP" => {
                let kind = self.integer(rest[0]).and_then(Int::to_u64).filter(|&kind| kind <= 2);
                require!(
                    kind.is_some() && rest.len() % 2 == 0,
                    "expected a kind, a total, and values with their counts"
                );
                require!(
                    kind == Some(2) || ctx[inst].opcode.is_call(),
                    "this kind of value profile is only for calls"
                );
            }
            b"unknown" => {
                require!(edges.is_some(), "{} has no branches to weigh", ctx[inst].opcode);
            }
            _ => return Err(fault!("expected branch_weights or VP, got {}", name)),
        }
        Ok(())
    }

    /// The name of a profile, and the fields after it: at least one.
    fn split_profile<'f>(&self, fields: &'f [Field]) -> Result<(&[u8], &'f [Field])> {
        let name = fields.first().and_then(|&it| self.string(it)).filter(|_| fields.len() > 1);
        let name = name.ok_or_else(|| fault!("expected a name and then data"))?;
        let names_pass = matches!(*fields, [_, pass] if self.string(pass).is_some_and(|it| !it.is_empty()));
        require!(name != b"unknown" || names_pass, "an unknown profile names one pass");
        Ok((name, &fields[1..]))
    }

    pub fn check_alias_scopes(&mut self, list: Md) -> Result<()> {
        if self.valid_scope_lists.contains(&list) {
            return Ok(());
        }
        // Its identity, then so many other fields, then perhaps a description.
        let split = |node: Field, others: usize| {
            let (head, rest) = self.tuple(node)?.split_at_checked(1 + others)?;
            let is_named = head[0] == node || self.string(head[0]).is_some();
            (is_named && rest.len() <= 1 && rest.iter().all(|&it| self.string(it).is_some())).then_some(head)
        };
        for &scope in self.elements(list).unwrap_or_default() {
            let head = split(scope, 1)
                .ok_or_else(|| fault!("a scope is itself or a name, a domain, and perhaps a string"))?;
            require!(split(head[1], 0).is_some(), "a domain is itself or a name, and perhaps a string");
        }
        self.valid_scope_lists.insert(list);
        Ok(())
    }

    pub fn global_attachments(&mut self, global: Global) {
        let ctx = self.ctx;
        let attachments = &ctx[ctx[global].props.attachments];
        for (index, &(kind, md)) in
            attachments.iter().enumerate().filter(|(_, (kind, _))| *kind != MdKind::DBG)
        {
            self.reach(md, Locations::Barred);
            let is_repeated = index > 0 && attachments[index - 1].0 == kind;
            let outcome = self.check_global_attachment(global, kind, md, is_repeated);
            self.report(outcome.map_err(|error| within_kind(error, ctx.md_kind_name(kind))));
        }
    }

    fn check_global_attachment(&self, global: Global, kind: MdKind, md: Md, is_repeated: bool) -> Result<()> {
        let ctx = self.ctx;
        let fields = self.elements(md).unwrap_or_default();
        let only = if let [only] = *fields { Some(only) } else { None };
        if ctx[global].props.kind == GlobalKind::Function && matches!(kind, PROF | KCFI_TYPE) {
            require!(!is_repeated || ctx.is_declaration(global), "a function has at most one");
            if kind == KCFI_TYPE {
                require!(
                    only.and_then(|it| self.integer(it)).is_some_and(|it| it.width() == 32),
                    "expected one i32"
                );
                return Ok(());
            }
            require!(!ctx.is_declaration(global), "a declaration cannot have one");
            let (name, rest) = self.split_profile(fields)?;
            let is_count = matches!(name, b"function_entry_count" | b"synthetic_function_entry_count");
            require!(
                name == b"unknown" || is_count && self.wrapped(rest[0]).is_some(),
                "expected an entry count"
            );
        }
        match ctx.md_kind_name(kind) {
            b"associated" | b"implicit.ref" => {
                let other =
                    only.and_then(|it| self.wrapped(it)).filter(|&it| ctx.is_pointer(ctx.type_of(it)));
                let is_other = other.is_some_and(|it| strip_pointer_casts(ctx, it) != global.into());
                require!(is_other, "expected one pointer, to something else");
                Ok(())
            }
            b"absolute_symbol" => {
                let space = ctx.address_space(ctx[global].ty).unwrap_or(0);
                self.check_ranges(fields, Some(self.layout.pointer_bits(space)), true)
            }
            _ => Ok(()),
        }
    }
}

#[cold]
fn within_kind(error: Error, name: &[u8]) -> Error {
    error.within(format!("!{}", String::from_utf8_lossy(name)))
}
