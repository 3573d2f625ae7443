//! Constants as bytes and addresses.

use crate::ensure;
use crate::ir::*;
use crate::num::Int;

/// A constant that a relocation can express.
#[derive(Clone, Copy)]
pub struct Address {
    pub base: Option<Global>,
    pub offset: i64,
}

impl Address {
    pub fn of(ctx: &Context, layout: &DataLayout, value: Value) -> Option<Address> {
        if let Some(global) = value.as_global() {
            return Some(Address { base: Some(global), offset: 0 });
        }
        let constant = value.as_constant()?;
        let (operands, ty) = (ctx.constant_operands(constant), ctx[constant].ty);
        if ty != Type::I64 && !ctx.is_pointer(ty) {
            return None;
        }
        let expr = match &ctx[constant].kind {
            ConstantKind::Int(int) => return Some(Address { base: None, offset: int.low_u64() as i64 }),
            ConstantKind::Null | ConstantKind::Undef | ConstantKind::Poison => {
                return Some(Address { base: None, offset: 0 });
            }
            ConstantKind::Expr(expr) => expr,
            _ => return None,
        };
        let added = match expr.opcode {
            Opcode::GetElementPtr => {
                ctx.as_gep(value)?.offset(ctx, layout).filter(|it| it.scaled.is_empty())?.constant
            }
            Opcode::Add => ctx.as_int(operands[1])?.to_i64()?,
            Opcode::Sub => {
                Address::of(ctx, layout, operands[1]).filter(|it| it.base.is_none())?.offset.wrapping_neg()
            }
            opcode if opcode.is_cast() => 0,
            _ => return None,
        };
        let start = Address::of(ctx, layout, operands[0])?;
        Some(Address { offset: start.offset.wrapping_add(added), ..start })
    }
}

/// The bytes that an `alloca` takes, if its count is a number.
pub fn static_size(ctx: &Context, layout: &DataLayout, alloca: Inst) -> Option<u64> {
    let Alloca { allocated, count, .. } = ctx.as_alloca(alloca)?;
    let count = ctx.as_int(count)?.to_u64().unwrap_or(u64::MAX);
    Some(layout.size_of(ctx, allocated).saturating_mul(count))
}

pub fn constant_pointer(ctx: &mut Context, number: Value, ty: Type) -> Result<Value> {
    let expr = ConstantExpr { opcode: Opcode::IntToPtr, flags: Flags::NONE, source: None, in_range: None };
    ctx.const_expr(expr, ty, &[number])
}

/// A private global that holds `value`.
pub fn add_constant(ctx: &mut Context, module: Module, value: Value) -> Value {
    let props = GlobalProps::new(GlobalKind::Variable, ctx.type_of(value));
    let props = GlobalProps { linkage: Linkage::Private, constant: true, ..props };
    let global = ctx.append_global(module, b"", Type::PTR, props);
    ctx.set_global_operand(global, GlobalSlot::Initializer, Some(value));
    global.into()
}

/// An internal function with an empty entry block.
pub fn add_function(ctx: &mut Context, module: Module, name: &str, ty: Type) -> (Global, Block) {
    let props = GlobalProps { linkage: Linkage::Internal, ..GlobalProps::new(GlobalKind::Function, ty) };
    let function = ctx.append_global(module, name.as_bytes(), Type::PTR, props);
    (function, ctx.add_block(function, b"", None))
}

/// The variables that the module defines, without those that only instruct a compiler.
pub fn variables(ctx: &Context, module: Module) -> impl Iterator<Item = Global> {
    let variables = ctx.globals_of_kind(module, GlobalKind::Variable);
    variables.filter(|&it| !ctx.is_declaration(it) && !ctx.name(it).starts_with(b"llvm."))
}

pub fn size_and_align(ctx: &Context, variable: Global) -> (u64, u64) {
    let (layout, props) = (ctx.layout_of(variable), &ctx[variable].props);
    let natural = layout.preferred_align_of(ctx, props.value_type);
    (layout.size_of(ctx, props.value_type), props.align.map_or(natural, |it| it.max(natural)).bytes())
}

/// Whether a variable is defined, and may start as all zeros.
pub fn is_blank(ctx: &Context, variable: Global) -> bool {
    let initializer = ctx.global_operand(variable, GlobalSlot::Initializer);
    initializer.is_some_and(|it| ctx.is_zero(it) || ctx.is_undef_or_poison(it))
}

/// An entry of `llvm.global_ctors` or `llvm.global_dtors`.
pub struct Structor {
    pub priority: u64,
    pub function: Value,
    /// The global that it sets up. A linker that drops that one drops the entry too.
    pub key: Option<Global>,
}

/// The entries of such a list, by rising priority. The list is erased.
pub fn take_structors(ctx: &mut Context, module: Module, name: &str) -> Result<Vec<Structor>> {
    let Some(global) = ctx.find_global(module, name.as_bytes()) else { return Ok(Vec::new()) };
    let list = ctx.global_operand(global, GlobalSlot::Initializer).and_then(Value::as_constant);
    let entry = |entry: &Value| match *ctx.constant_operands(entry.as_constant()?) {
        [priority, function, ref key @ ..] if !ctx.is_zero(function) => {
            let key = key.first().and_then(|key| key.as_global());
            Some(Structor { priority: ctx.as_int(priority)?.low_u64(), function, key })
        }
        _ => None,
    };
    let mut entries: Vec<_> =
        list.map_or(&[][..], |it| ctx.constant_operands(it)).iter().filter_map(entry).collect();
    entries.sort_by_key(|entry| entry.priority);
    ctx.erase_global(global)?;
    Ok(entries)
}

/// A part of a constant that is not all zeros.
enum ConstantPiece<'a> {
    Bytes(&'a [u8]),
    Number(Int),
    Address(Address),
    /// An expression that no relocation can give.
    Computed(Value),
}

/// Visits the pieces of a constant, each with its offset in bits.
fn walk<'a>(
    ctx: &'a Context,
    layout: &DataLayout,
    value: Value,
    at: u64,
    visit: &mut impl FnMut(u64, ConstantPiece<'a>),
) {
    let ty = ctx.type_of(value);
    let operands = value.as_constant().map_or(&[][..], |constant| ctx.constant_operands(constant));
    let is_number = |&lane: &Value| !matches!(ctx.constant_kind(lane), Some(ConstantKind::Expr(_)));
    match ctx.constant_kind(value) {
        _ if ctx.is_zero(value) || ctx.is_undef_or_poison(value) => {}
        Some(ConstantKind::Int(int)) => visit(at, ConstantPiece::Number(int.clone())),
        Some(ConstantKind::Float(it)) => {
            visit(at, ConstantPiece::Number(Int::from_u128(it.format().bits(), it.bits())))
        }
        Some(ConstantKind::Data(bytes)) => visit(at, ConstantPiece::Bytes(bytes)),
        Some(ConstantKind::Aggregate) if ctx.is_aggregate(ty) => {
            for (&element, index) in operands.iter().zip(0..) {
                walk(ctx, layout, element, at + 8 * layout.offset_of(ctx, ty, index), visit);
            }
        }
        Some(ConstantKind::Aggregate | ConstantKind::Splat) if operands.iter().all(is_number) => {
            let bits = layout.bit_size(ctx, ctx.scalar_type(ty));
            for (&lane, index) in operands.iter().cycle().zip(0..ctx.element_count(ty).unwrap_or(0)) {
                walk(ctx, layout, lane, at + index * bits, visit);
            }
        }
        // The distance between two blocks, once their addresses are numbers.
        Some(ConstantKind::Expr(expr))
            if expr.opcode == Opcode::Trunc
                && let Some(Address { base: None, offset }) = Address::of(ctx, layout, operands[0]) =>
        {
            visit(at, ConstantPiece::Number(Int::from_i64(64, offset).resize_unsigned(ctx.scalar_bits(ty))))
        }
        _ => visit(
            at,
            Address::of(ctx, layout, value).map_or(ConstantPiece::Computed(value), ConstantPiece::Address),
        ),
    }
}

/// A part of a variable that a linker or the loader fills in.
pub struct Reference {
    pub offset: u64,
    pub target: Global,
    pub addend: i64,
    /// If it holds the distance from itself to the target, and not the address: in how many bytes.
    pub distance_bytes: Option<u8>,
}

/// The bytes that a variable starts as, of which a blank one has none, and its references.
pub fn initial_value(ctx: &Context, variable: Global) -> (Vec<u8>, Vec<Reference>) {
    if is_blank(ctx, variable) {
        return (Vec::new(), Vec::new());
    }
    let initializer = ctx.global_operand(variable, GlobalSlot::Initializer).expect("a definition");
    let (mut bytes, mut references) = (vec![0; size_and_align(ctx, variable).0 as usize], Vec::new());
    walk(ctx, ctx.layout_of(variable), initializer, 0, &mut |bit, piece| match piece {
        ConstantPiece::Address(Address { base: Some(target), offset: addend }) => {
            references.push(Reference { offset: bit / 8, target, addend, distance_bytes: None })
        }
        ConstantPiece::Computed(value) => references.extend(as_distance(ctx, variable, bit / 8, value)),
        piece => write_piece(piece, &mut bytes, bit as usize),
    });
    (bytes, references)
}

pub fn holds_block_address(ctx: &Context, variable: Global) -> bool {
    let (initializer, mut holds) =
        (ctx.global_operand(variable, GlobalSlot::Initializer).expect("a definition"), false);
    walk(ctx, ctx.layout_of(variable), initializer, 0, &mut |_, piece| {
        holds |= matches!(piece, ConstantPiece::Computed(it) if matches!(ctx.constant_kind(it), Some(ConstantKind::BlockAddress)));
    });
    holds
}

/// An entry of a relative table: the distance from a place in `variable` to something that lies near.
fn as_distance(ctx: &Context, variable: Global, offset: u64, value: Value) -> Option<Reference> {
    let operands_of = |value: Value, opcode| match ctx.constant_kind(value)? {
        ConstantKind::Expr(expr) if expr.opcode == opcode => {
            Some(ctx.constant_operands(value.as_constant()?))
        }
        _ => None,
    };
    let (difference, bytes) = match ctx.type_of(value) {
        Type::I32 => (operands_of(value, Opcode::Trunc)?[0], 4),
        Type::I64 => (value, 8),
        _ => return None,
    };
    let &[to, from] = operands_of(difference, Opcode::Sub)? else { return None };
    let layout = ctx.layout_of(variable);
    let (to, from) = (Address::of(ctx, layout, to)?, Address::of(ctx, layout, from)?);
    let target = to.base.filter(|&it| !ctx.is_declaration(it) && ctx[it].props.is_dso_local())?;
    let addend = to.offset.wrapping_sub(from.offset).wrapping_add_unsigned(offset);
    (from.base == Some(variable)).then_some(Reference { offset, target, addend, distance_bytes: Some(bytes) })
}

/// Writes into the zeroed `bytes`, unless the piece depends on where something lies.
fn write_piece(piece: ConstantPiece<'_>, bytes: &mut [u8], bit: usize) {
    match piece {
        ConstantPiece::Bytes(data) => bytes[bit / 8..][..data.len()].copy_from_slice(data),
        ConstantPiece::Number(int) => write_bits(&int, bytes, bit),
        ConstantPiece::Address(Address { base: None, offset }) => {
            write_bits(&Int::from_i64(64, offset), bytes, bit)
        }
        ConstantPiece::Address(_) | ConstantPiece::Computed(_) => {}
    }
}

/// Puts `value` into the zeroed bits of `bytes` that start at `first_bit`.
pub fn write_bits(value: &Int, bytes: &mut [u8], first_bit: usize) {
    let (start, shift) = (first_bit / 8, (first_bit % 8) as u32);
    let width = value.width() + shift;
    let span = &mut bytes[start..start + width.div_ceil(8) as usize];
    let earlier_lanes = span[0];
    value.resize_unsigned(width).shl(shift).write_le_bytes(span);
    span[0] |= earlier_lanes;
}

/// The bits of a constant that fills a SIMD register.
pub fn vector_bits(ctx: &Context, layout: &DataLayout, value: Value) -> u128 {
    let mut bytes = [0; 16];
    walk(ctx, layout, value, 0, &mut |bit, piece| write_piece(piece, &mut bytes, bit as usize));
    u128::from_le_bytes(bytes)
}

/// Adds a function that stores what `initial_value` leaves out, such as the distance between two other variables.
pub fn initialize_at_run_time(ctx: &mut Context, module: Module) -> Result<Option<Global>> {
    let mut stores = Vec::new();
    for variable in variables(ctx, module).filter(|&it| ctx[it].props.linkage != Linkage::AvailableExternally)
    {
        let initializer = ctx.global_operand(variable, GlobalSlot::Initializer).expect("a definition");
        walk(ctx, ctx.layout_of(variable), initializer, 0, &mut |bit, piece| {
            if let ConstantPiece::Computed(value) = piece
                && as_distance(ctx, variable, bit / 8, value).is_none()
            {
                stores.push((variable, bit / 8, value));
            }
        });
    }
    if stores.is_empty() {
        return Ok(None);
    }
    let ty = ctx.function_type(Type::VOID, &[], false)?;
    let (function, entry) = add_function(ctx, module, "irpy.initialize", ty);
    let mut b = Builder::new(ctx, Position::End(entry));
    for (variable, offset, value) in stores {
        let props = &b.ctx[variable].props;
        let is_only_copy = (props.linkage.is_local() || props.linkage == Linkage::External)
            && props.comdat.is_none()
            && props.thread_local.is_none();
        ensure!(
            is_only_copy,
            Unsupported,
            "no relocation gives ",
            value,
            ", with which ",
            variable,
            " starts"
        );
        b.ctx.edit_global(variable, |props| props.constant = false);
        let address = byte_offset(&mut b, variable.into(), offset as usize)?;
        b.store(value, address, Access::default())?;
    }
    b.ret(None)?;
    Ok(Some(function))
}

pub fn byte_offset(b: &mut Builder<'_>, base: Value, bytes: usize) -> Result<Value> {
    if bytes == 0 {
        return Ok(base);
    }
    let bytes = b.ctx.const_i64(Type::I64, bytes as i64);
    b.gep(Type::I8, base, &[bytes], Flags::NONE)
}
