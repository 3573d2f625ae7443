//! Which parameters an array in a result may be a view of. Its address can't tell, since arguments may overlap.

use rustc_hash::FxHashSet;
use smallvec::SmallVec;

use super::routes::{Passage, Routes};
use crate::compile::interface::{ReturnedArray, Shape};
use crate::ir::*;

/// Past these, an array may be a view of any parameter.
const MOST_ARRAYS: usize = 64;
const MOST_STEPS: usize = 4000;

/// The indices that lead to a pointer within a value.
type Path = SmallVec<[u32; 4]>;

/// Those arrays of `result` whose every source is known.
pub fn returned_arrays(ctx: &Context, function: Global, result: &Shape) -> Vec<ReturnedArray> {
    let (mut routes, mut arrays) = (Routes::new(ctx), Vec::new());
    find_arrays(result, 0, &mut Path::new(), &mut arrays);
    let trace = |(offset, path)| {
        Some(ReturnedArray { offset, parameters: sources(ctx, &mut routes, function, path)? })
    };
    arrays.into_iter().filter_map(trace).collect()
}

fn find_arrays(shape: &Shape, offset: usize, path: &mut Path, found: &mut Vec<(usize, Path)>) {
    if shape.array.is_some() {
        found.push((offset, path.iter().copied().chain([ndarray::DATA]).collect()));
    } else if shape.has_array() {
        for index in 0..shape.item_count().unwrap_or(0) {
            if found.len() == MOST_ARRAYS {
                return;
            }
            path.push(index as u32);
            find_arrays(shape.item(index), offset + shape.offset_of(index), path, found);
            path.pop();
        }
    }
}

/// Walks back from the function's results, and into the functions that it calls.
fn sources(ctx: &Context, routes: &mut Routes, function: Global, path: Path) -> Option<Vec<usize>> {
    // Each call that was entered, with the number of the one that it was met in.
    let mut calls: Vec<(Inst, Option<usize>)> = Vec::new();
    let results = routes.entries(Passage::Result(function));
    let mut pending: Vec<_> = results.into_iter().map(|it| (it, path.clone(), None::<usize>)).collect();
    let (mut seen, mut parameters, mut steps) = (FxHashSet::default(), Vec::new(), 0);
    while let Some((value, mut path, mut within)) = pending.pop() {
        if value.is_constant() || !seen.insert((value, path.clone(), within)) {
            continue;
        }
        let earlier = if let Some(argument) = value.as_argument() {
            let index = ctx[argument].index as usize;
            let Some((call, outer)) = within.map(|it| calls[it]) else {
                parameters.push(index);
                continue;
            };
            within = outer;
            vec![*ctx.call_args(call).get(index)?]
        } else {
            let inst = value.as_inst()?;
            match ctx[inst].opcode {
                Opcode::Phi | Opcode::Select | Opcode::Freeze | Opcode::GetElementPtr => {
                    ctx.operands(inst).iter().copied().filter(|&it| ctx.type_of(it) == ctx[inst].ty).collect()
                }
                Opcode::ExtractValue => {
                    path.insert_from_slice(0, ctx.indices_of(inst));
                    vec![ctx.operand(inst, 0)]
                }
                Opcode::InsertValue => {
                    let rest = path.strip_prefix(ctx.indices_of(inst)).map(Path::from_slice);
                    let operand = ctx.operand(inst, usize::from(rest.is_some()));
                    path = rest.unwrap_or(path);
                    vec![operand]
                }
                Opcode::Load => {
                    let slot = routes.variable(ctx.as_load(inst)?.pointer)?;
                    routes.entries(Passage::Slot(slot))
                }
                Opcode::Call => match ctx.called_function(inst)? {
                    callee if ctx.name(callee) == ndarray::ALLOCATE.as_bytes() => continue,
                    callee if ctx.is_declaration(callee) => return None,
                    callee => {
                        calls.push((inst, within));
                        within = Some(calls.len() - 1);
                        routes.entries(Passage::Result(callee))
                    }
                },
                _ => return None,
            }
        };
        steps += earlier.len();
        if steps > MOST_STEPS {
            return None;
        }
        pending.extend(earlier.into_iter().map(|it| (it, path.clone(), within)));
    }
    Some(parameters)
}
