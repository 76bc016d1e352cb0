//! Makes a compiler's functions meet code that follows the ABI and relies on it.
//!
//! A caller and a callee that put a field in the same wrong place, or that both ignore `signext`,
//! compute the right result together. Two variants of the PTX show such faults. In one, the
//! built-in lowering's kernels call the compiler's visible functions. In the other, a value that
//! is passed without the extension that it was promised is spoiled. It is spoiled and not trapped
//! on, since poison need not be extended, and the interpreter knows which results are poison.

use super::{
    Need, Oracle,
    interface::{is_local, keeps_its_name, slots},
    values::{self, Agreement},
};
use crate::{
    Error,
    compiled::Compiled,
    failure::{Cause, Failure},
    opinion::Opinion,
    simulation::Simulated,
};
use catalog::Target;
use ir::{ConstantKind, Function, Op, ParamAttrs, Symbol, Type};
use ptx::{Item, Operand, Statement};
use rustc_hash::{FxHashMap, FxHashSet};
use schema::Kind;

pub(super) struct OtherSide;

impl Oracle for OtherSide {
    fn needs(&self) -> &'static [Need] {
        &[Need::Simulator, Need::Launch, Need::LegalPtx]
    }

    fn judge(&self, case: &Compiled<'_>) -> Result<Opinion, Error> {
        let mut opinion = Opinion::default();
        let is_right = !case.so_far.failures.iter().any(Failure::is_of_running);
        let source = case.subject.ir.as_ref().filter(|_| is_right && case.intermediates.is_none());
        let (Some(ir), Ok(simulation)) = (source, case.simulation()) else { return Ok(opinion) };
        let target = case.subject.platform.ptx_target();
        let shown = |(breach, module): (Breach, ptx::Module)| {
            let program = sim::Program::new(&module).ok()?;
            simulation
                .runs()
                .find_map(|(simulated, _)| failure_on(&program, case, simulated, breach))
        };
        opinion
            .failures
            .extend(variants(&ir.module, &simulation.module, target).into_iter().find_map(shown));
        Ok(opinion)
    }
}

fn failure_on(
    program: &sim::Program,
    case: &Compiled<'_>,
    simulated: &Simulated,
    breach: Breach,
) -> Option<Failure> {
    let allowed = &case.subject.reference(simulated.trial)?.allowed;
    let mut failure = match program.run(&simulated.launch(case), &simulated.plain_options()) {
        Ok(run) if matches!(allowed.compare(&run.outputs), interp::Comparison::Differs(_)) => {
            match values::compare(case.subject, simulated.trial, Some(allowed), &run.outputs, "sim")
            {
                Agreement::Differs(found) => {
                    Failure { cause: Box::new(breach), title: None, ..*found }
                }
                _ => return None,
            }
        }
        Err(sim::Error::Fault(fault)) => {
            Failure::new(breach, format!("On the simulator: {}: {}.", fault.kind, fault.message))
        }
        _ => return None,
    };
    failure.evidence.detail += &format!(" That happens {}.", breach.condition());
    Some(Failure { may_go_unseen: true, ..failure })
}

/// What a wrong result of a variant shows.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
enum Breach {
    #[error("a visible function does not lay out its parameters or its result as the ABI says")]
    Layout,
    #[error("a `signext` or `zeroext` value of a visible function is not extended")]
    Extension,
}

impl Cause for Breach {
    fn kind(&self) -> Kind {
        Kind::WrongValue
    }

    fn signature(&self, _: &str) -> String {
        self.to_string()
    }
}

impl Breach {
    /// How the variant differs from the compiler's PTX.
    fn condition(self) -> &'static str {
        match self {
            Self::Layout => "when the built-in lowering's kernel calls the compiler's function",
            Self::Extension => "when the other side of a call relies on the extension",
        }
    }
}

/// The variants that are worth running, in the order in which to run them. Most modules have none.
fn variants(
    source: &ir::Module,
    compiled: &ptx::Module,
    target: Target,
) -> Vec<(Breach, ptx::Module)> {
    let is_open = |it: &&Function| {
        !it.is_kernel() && !it.is_declaration() && !is_local(it.linkage) && keeps_its_name(&it.name)
    };
    let visible = || source.functions.iter().filter(is_open);
    let extended: FxHashMap<&str, &Function> = visible()
        .filter(|it| values(it).any(|(ty, attrs)| extension(ty, attrs).is_some()))
        .map(|it| (&*it.name, it))
        .collect();
    let has_parts = |(ty, attrs): (&Type, &ParamAttrs)| {
        attrs.byval.is_some() || ty.member_count() > 0 || *ty == Type::I128
    };
    let is_telling = !extended.is_empty() || visible().flat_map(values).any(has_parts);
    let mixed = is_telling.then(|| with_reference_kernels(source, compiled, target)).flatten();
    let relying = [compiled].into_iter().chain(&mixed).filter(|_| !extended.is_empty());
    let relying: Vec<_> = relying.map(|it| (Breach::Extension, spoiling(it, &extended))).collect();
    mixed.map(|it| (Breach::Layout, it)).into_iter().chain(relying).collect()
}

fn values(function: &Function) -> impl Iterator<Item = (&Type, &ParamAttrs)> {
    let params = function.params.iter().map(|param| (&param.ty, &param.attrs));
    params.chain([(&function.result, &function.result_attrs)])
}

/// The letter of the type that extends it, and its bits.
fn extension(ty: &Type, attrs: &ParamAttrs) -> Option<(char, u32)> {
    let Type::Int(bits @ ..32) = *ty else { return None };
    (attrs.signext || attrs.zeroext).then_some((if attrs.signext { 's' } else { 'u' }, bits))
}

/// Whether a kernel from another compiler can stand in for this one: all that it uses is there for
/// other modules too, and the ABI says how to call it.
fn is_replaceable(source: &ir::Module, kernel: &Function) -> bool {
    let is_open = |symbol| match symbol {
        Symbol::Function(id) if source[id].is_intrinsic() => true,
        Symbol::Function(id) => {
            let callee = &source[id];
            !is_local(callee.linkage) && keeps_its_name(&callee.name) && slots::is_covered(callee)
        }
        Symbol::Global(id) => !is_local(source[id].linkage) && keeps_its_name(&source[id].name),
        Symbol::Alias(_) => false,
    };
    kernel.instructions().all(|instruction| {
        let mut holds = match &instruction.op {
            Op::Call(call) => call.function().is_some(),
            // The lowering pads a variable that a narrow atomic may reach.
            Op::AtomicRmw { .. } | Op::CmpXchg { .. } | Op::Store { atomic: Some(_), .. } => false,
            _ => true,
        };
        instruction.op.visit_operands(|operand| {
            let Some(constant) = operand.as_constant() else { return };
            constant.visit(&mut |part| {
                holds &= !matches!(part.kind, ConstantKind::Symbol(symbol) if !is_open(symbol));
            });
        });
        holds
    })
}

fn name(item: &Item) -> Option<&str> {
    match item {
        Item::Function(function) => Some(&function.name),
        Item::Variable(variable) => Some(&variable.name),
        Item::Alias { name, .. } => Some(name),
        Item::Remark(_) => None,
    }
}

fn with_reference_kernels(
    source: &ir::Module,
    compiled: &ptx::Module,
    target: Target,
) -> Option<ptx::Module> {
    let mut kernels = source.functions.iter().filter(|it| it.is_kernel());

    if source.has_own_layout() || !kernels.all(|kernel| is_replaceable(source, kernel)) {
        return None;
    }
    let reference = ptx::parse(&lower::lower(source, target).ok()?).ok()?;
    if reference.address_size != compiled.address_size {
        return None;
    }
    let is_kernel = |item: &Item| matches!(item, Item::Function(function) if function.is_kernel);
    let kept = || compiled.items.iter().filter(|item| !is_kernel(item));
    let taken: FxHashSet<&str> = kept().filter_map(name).collect();
    let is_new = |item: &Item| name(item).is_some_and(|name| !taken.contains(name));
    let items = kept().cloned().chain(reference.items.into_iter().filter(is_new)).collect();
    Some(ptx::Module { items, ..reference })
}

fn spoiling(module: &ptx::Module, extended: &FxHashMap<&str, &Function>) -> ptx::Module {
    let mut module = module.clone();
    for item in &mut module.items {
        if let Item::Function(ptx::Function { body: Some(body), .. }) = item {
            spoil_calls(body, extended);
        }
    }
    module
}

fn spoil_calls(body: &mut Vec<Statement>, extended: &FxHashMap<&str, &Function>) {
    for mut statement in std::mem::take(body) {
        let (before, after) = match &mut statement {
            Statement::Block(inner) => {
                spoil_calls(inner, extended);
                Default::default()
            }
            Statement::Instruction(call) => spoilers(call, extended).unwrap_or_default(),
            _ => Default::default(),
        };
        body.extend(before.into_iter().chain([statement]).chain(after));
    }
}

/// What goes before and after a direct call of one of the functions.
fn spoilers(
    call: &ptx::Instruction,
    extended: &FxHashMap<&str, &Function>,
) -> Option<(Vec<Statement>, Vec<Statement>)> {
    if !matches!(&*call.opcode, "call" | "call.uni") || call.guard.is_some() {
        return None;
    }
    let (results, callee, arguments) = match &call.operands[..] {
        [Operand::List(results), Operand::Name(callee), rest @ ..] => (&results[..], callee, rest),
        [Operand::Name(callee), rest @ ..] => (&[][..], callee, rest),
        _ => return None,
    };
    let function = extended.get(&**callee)?;
    let arguments = if let [Operand::List(list)] = arguments { &list[..] } else { &[] };
    let of_argument = |(slot, param): (_, &ir::Param)| spoiler(slot, &param.ty, &param.attrs);
    let of_result = |slot| spoiler(slot, &function.result, &function.result_attrs);
    let before = arguments.iter().zip(&function.params).filter_map(of_argument).collect();
    Some((before, results.iter().filter_map(of_result).collect()))
}

/// Inverts the value in a slot, unless it is extended.
fn spoiler(slot: &Operand, ty: &Type, attrs: &ParamAttrs) -> Option<Statement> {
    let (Operand::Name(slot), (sign, bits)) = (slot, extension(ty, attrs)?) else { return None };
    let text = format!(
        ".version 8.0\n.target sm_90\n.func f() {{
        .reg .b32 %passed, %extended; .reg .pred %differs;
        ld.param.b32 %passed, [{slot}];
        bfe.{sign}32 %extended, %passed, 0, {bits};
        setp.ne.b32 %differs, %passed, %extended;
        @%differs not.b32 %passed, %passed;
        st.param.b32 [{slot}], %passed; }}"
    );
    let body = ptx::parse(&text).ok()?.functions().next()?.body.clone()?;
    Some(Statement::Block(body))
}
