//! Where a run stopped, in words: the instruction, its operands and the calls that led there.

use super::cell::{Cell, Lane};
use super::execute::lanes::to_scalar;
use super::lane_map::{LaneMap, LaneMaps};
use super::memory::Memory;
use super::run::Run;
use crate::ir::fold::Scalar;
use crate::ir::{Context, Global, Inst, Value};
use crate::text::{SlotCache, print_name, print_value};

/// How many frames at either end of the stack, operands, and lanes of an operand are shown.
const SHOWN: usize = 8;

impl Run<'_> {
    /// Each function that is running, and its instruction, innermost first.
    pub fn calls(&self) -> impl Iterator<Item = (Global, Inst)> {
        self.stack.frames.iter().rev().map(|frame| {
            (
                self.image.callees[frame.function as usize].global,
                self.image.code(frame.function).origins[frame.pc],
            )
        })
    }

    /// `reason`, and a line for each frame. Call it before `finish`.
    pub fn report(&self, reason: &str, ctx: &Context, memory: &Memory) -> String {
        let (mut text, slots) = (reason.to_owned(), &mut SlotCache::default());
        let frames = &self.stack.frames;
        let hidden = SHOWN..frames.len().saturating_sub(SHOWN);
        for (depth, frame) in frames.iter().rev().enumerate() {
            if hidden.contains(&depth) {
                if depth == hidden.start {
                    text += &format!("\n  ... {} more calls", hidden.len());
                }
                continue;
            }
            let inst = self.image.code(frame.function).origins[frame.pc];
            let function =
                lossy(print_name(ctx, self.image.callees[frame.function as usize].global.into(), slots));
            let whole = lossy(print_value(ctx, inst.into(), slots));
            let line = whole.trim().lines().next().unwrap_or_default();
            text += &format!("\n  {} {function}: {line}", if depth == 0 { "in" } else { "called from" });
            if let Some(origin) = ctx.origin(inst) {
                text += &format!("\n    built at {}:{}", origin.file, origin.line);
            }
            if depth == 0 {
                let registers = &self.image.code(frame.function).registers;
                let cells_of =
                    |value| Some(&self.registers[frame.registers.start + *registers.get(&value)? as usize..]);
                let operands = show_operands(ctx, inst, cells_of, memory, slots);
                if !operands.is_empty() {
                    text += &format!("\n    where {}", operands.join(", "));
                }
            }
        }
        text
    }
}

fn lossy(bytes: Vec<u8>) -> String {
    String::from_utf8_lossy(&bytes).into_owned()
}

/// Constants are left out: the instruction shows them.
fn show_operands<'a>(
    ctx: &Context,
    inst: Inst,
    cells_of: impl Fn(Value) -> Option<&'a [Cell]>,
    memory: &Memory,
    slots: &mut SlotCache,
) -> Vec<String> {
    let Some(module) = ctx.module_of(inst) else { return Vec::new() };
    let mut lane_maps = LaneMaps::new(ctx, &ctx[module].props.data_layout);
    let variables = ctx.operands(inst).iter().filter(|value| !value.is_constant());
    let mut shown: Vec<String> = variables
        .filter_map(|&value| {
            let content = show_value(cells_of(value)?, &*lane_maps.of(ctx.type_of(value)).ok()?, memory);
            Some(format!("{} = {content}", lossy(print_name(ctx, value, slots))))
        })
        .take(SHOWN)
        .collect();
    shown.dedup();
    shown
}

fn show_value(cells: &[Cell], lane_map: &LaneMap, memory: &Memory) -> String {
    let mut lanes = lane_map.lanes().map(|(lane, at)| show_lane(&cells[at], lane, memory));
    let shown = lanes.by_ref().take(SHOWN).collect::<Vec<_>>().join(", ");
    match lane_map.only_lane() {
        Some(_) => shown,
        None => format!("({shown}{})", if lanes.next().is_some() { ", ..." } else { "" }),
    }
}

fn show_lane(cells: &[Cell], lane: Lane, memory: &Memory) -> String {
    if let Some(flaw) = cells.iter().find_map(|cell| cell.flaw()) {
        return flaw.into();
    }
    match to_scalar(cells, lane) {
        _ if lane.is_pointer() => memory.describe(cells[0]),
        Scalar::Int(value) if value.width() == 1 => value.is_one().to_string(),
        Scalar::Int(value) if value.signed_bits() > 1024 => {
            format!("a number of {} bits", value.signed_bits())
        }
        Scalar::Int(value) => value.to_signed().to_string(),
        Scalar::Float(value) => format!("{:?}", value.to_f64()),
        Scalar::Poison => "poison".into(),
    }
}
