//! The kernel that calls a device function, and its inputs.

use crate::{
    externals::is_supplied,
    leaf::{MAX_LEAVES, bits, is_passable},
    pool::{Cell, Pools, confine, integer_cell},
    row_kernel::{BLOCK, GLOBAL, RowKernel},
    screen::Screen,
    survey::{MAX_POINTEE_BYTES, Survey},
};
use ir::{
    Constant, ConstantKind, Function, Global, Module, Name, Op, Param, ParamAttrs, Type, space,
};
use launch::{Launch, Random};

/// How much of each global is copied among the results, which are all that a GPU gives back. The
/// simulator gives the variables themselves.
const OBSERVED_BYTES: u64 = 4096;
/// The most that a thread gets behind a pointer into shared, local or constant memory.
const STAGED_BYTES: usize = 256;
/// Roughly what one function's inputs may cost, in instructions and in bytes.
const INSTRUCTION_BUDGET: usize = 200_000;
const BYTE_BUDGET: usize = 32 << 10;
/// How many launches a function gets when its calls cannot share one.
const SEPARATE_LAUNCHES: usize = 16;
/// How many more rows are tried for blocks that the first did not reach.
const SEARCHED_ROWS: usize = 256;

pub(crate) struct Wrapper<'a> {
    name: &'a str,
    survey: &'a Survey<'a>,
    kernel: RowKernel,
    memory: Memory<'a>,
    /// Whether one call can change what the next one sees.
    has_state: bool,
    /// The cells of the pointers whose attributes promise an alignment. They get no skew.
    aligned_cells: Vec<usize>,
    /// The cells of the integers whose attributes promise a range.
    ranged_cells: Vec<(usize, Type, ir::Range)>,
}

/// What is behind a generic pointer.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Backing {
    Numbers,
    /// Pointers to a buffer of numbers.
    Pointers,
    /// Numbers in this address space, and not in global memory.
    Space(u32),
}

/// What the pointers among the arguments point to.
struct Memory<'a> {
    symbol: &'a str,
    backing: Backing,
    /// The definitions of the shared and constant arrays that stand in for buffers.
    globals: String,
    /// Copies to undo after the call: where the copy is, with its type, and the original.
    staged: Vec<(String, String)>,
}

/// One thread's inputs.
#[derive(Clone)]
struct Row {
    cells: Vec<Cell>,
    buffers: Vec<Vec<u8>>,
}

impl<'a> Wrapper<'a> {
    /// With no `callee`, the kernel only reads the globals.
    pub(crate) fn new(
        symbol: &'a str,
        prefix: &str,
        callee: Option<&Function>,
        survey: &'a Survey<'a>,
        backing: Backing,
    ) -> Result<Self, String> {
        let memory = Memory { symbol, backing, globals: String::new(), staged: Vec::new() };
        let mut wrapper = Self {
            name: symbol,
            survey,
            kernel: RowKernel::default(),
            memory,
            has_state: false,
            aligned_cells: Vec::new(),
            ranged_cells: Vec::new(),
        };
        if let Some(callee) = callee {
            wrapper.call(callee, prefix)?;
        }
        let is_observed = |global: &&Global| {
            let spaces = [space::GENERIC, space::GLOBAL, space::SHARED, space::CONST];
            let changes = !global.constant && global.space != space::CONST;
            let is_handle = global.annotations.iter().any(|key| key != "managed");
            (global.initializer.is_some() || is_supplied(global))
                && spaces.contains(&global.space)
                && !is_handle
                && (changes || callee.is_none())
        };
        wrapper.has_state = callee.is_none()
            || survey.globals().any(|global| !global.constant && global.space != space::CONST);
        // Without a barrier, a thread would read what others are still writing.
        for global in survey.globals().filter(is_observed).filter(|_| !survey.is_collective()) {
            let len = survey.layout().store_size(&global.ty).min(OBSERVED_BYTES) as usize;
            let to = wrapper.kernel.output_bytes(len, 1);
            let prefix = if is_supplied(global) { "" } else { prefix };
            let from = format!(
                "{} @{}",
                Type::Ptr(global.space),
                Name(&format!("{prefix}{}", global.name))
            );
            copy(&mut wrapper.kernel, &from, &format!("{GLOBAL} {to}"), &Type::I8, len);
        }
        Ok(wrapper)
    }

    fn call(&mut self, callee: &Function, prefix: &str) -> Result<(), String> {
        let params: Vec<_> = callee.params.iter().cloned().chain(variadic_params(callee)).collect();
        params.iter().try_for_each(check_parameter)?;
        if callee.variadic
            && params.len() == callee.params.len()
            && self.survey.calls("llvm.va_start")
        {
            return Err(
                "it reads `...` without `va_arg`, so only its callers know the types".into()
            );
        }
        if callee.result != Type::Void && !is_passable(&callee.result) {
            return Err(format!("a caller takes no result of more than {MAX_LEAVES} scalars"));
        }
        let (mut args, mut pointers) = (Vec::new(), Vec::new());
        for (index, Param { ty, attrs }) in params.iter().enumerate() {
            let pointee = attrs.byval.as_ref().or(attrs.sret.as_ref());
            let promised = pointee.map_or(0, |ty| self.survey.layout().alloc_size(ty));
            let len =
                self.survey.pointee_size(promised.max(attrs.dereferenceable).saturating_add(64));
            if ty.is_ptr() && (pointee.is_some() || attrs.align.is_some()) {
                self.aligned_cells.push(self.kernel.cells().count());
            }
            let (memory, first) = (&mut self.memory, self.kernel.cells().count());
            let name = crate::describe::parameter_name(callee, index);
            let mut value = self.kernel.input_with(&name, ty, &mut |kernel, space, skew| {
                memory.pointer(kernel, space, len, skew)
            });
            if let Some(range) = &attrs.range {
                let ranged = |position| (position, ty.scalar().clone(), range.clone());
                self.ranged_cells.extend((first..self.kernel.cells().count()).map(ranged));
            }
            if ty.is_ptr() && pointee.is_none() && !attrs.noalias {
                let step = self.survey.widest_alignment().max(attrs.align.unwrap_or(1));
                value = overlapping(&mut self.kernel, &pointers, (&name, ty, value), step);
                pointers.push((name, ty, value.clone()));
            }
            args.push(format!("{ty}{} {value}", abi(attrs).show(ty)));
        }
        let ty = if callee.variadic {
            callee.signature().to_string()
        } else {
            callee.result.to_string()
        };
        let call = format!(
            "call{}{} {ty} @{}({})",
            callee.convention,
            abi(&callee.result_attrs).show(&callee.result),
            Name(&format!("{prefix}{}", callee.name)),
            args.join(", ")
        );
        if callee.result == Type::Void {
            self.kernel.line(call);
        } else {
            let result = self.kernel.value(call);
            self.kernel.output(&callee.result, &result);
        }
        for (staged, original) in &self.memory.staged {
            copy(&mut self.kernel, staged, original, &Type::I64, STAGED_BYTES / 8);
        }
        Ok(())
    }

    pub(crate) fn text(&self, program: &str) -> String {
        self.kernel.text(self.name, "", &format!("{program}{}", self.memory.globals))
    }

    /// Launches on which the function is defined.
    pub(crate) fn launches(&self, screen: &mut Screen, random: &mut Random) -> Vec<Launch> {
        let (mut kept, mut pools) = (self.first_launches(screen, random), self.survey.pools());
        let more = (0..if self.has_inputs() { SEARCHED_ROWS } else { 0 }).map(|_| {
            if self.survey.is_collective() {
                self.launch(&self.warp(&mut pools, random))
            } else {
                self.launch(&[self.random_row(&mut pools, random)])
            }
        });
        screen.widen(&mut kept, more);
        kept
    }

    fn first_launches(&self, screen: &mut Screen, random: &mut Random) -> Vec<Launch> {
        let mut pools = self.survey.pools();
        if self.survey.is_collective() {
            let warps =
                (0..8 * SEPARATE_LAUNCHES).map(|_| self.launch(&self.warp(&mut pools, random)));
            let wanted = if self.has_inputs() { SEPARATE_LAUNCHES / 2 } else { 1 };
            let kept = screen.first_defined(warps, wanted);
            // Otherwise its masks may name so few lanes that one thread can do without the others.
            if !kept.is_empty() {
                return kept;
            }
        }
        let rows = self.rows(&mut pools, random);
        let alone = |row: &Row| self.launch(std::slice::from_ref(row));
        // The lanes of a warp must give `ldu` one address, and each row has memory of its own.
        let loads_uniformly = self.survey.calls("llvm.nvvm.ldu.");
        if !self.has_state && !self.survey.is_collective() && !loads_uniformly {
            let all = self.launch(&rows);
            if screen.would_pass(&all) {
                return vec![all];
            }
            let defined: Vec<_> =
                rows.iter().filter(|row| screen.admits(&alone(row))).cloned().collect();
            if defined.is_empty() {
                return screen.first_defined([], 1);
            }
            let together = self.launch(&defined);
            if screen.would_pass(&together) {
                return vec![together];
            }
        }
        // A stride that is prime to any count of rows mixes the systematic with the random.
        let mixed = (0..rows.len()).map(|index| alone(&rows[index * 1009 % rows.len()]));
        screen.first_defined(mixed, 2 * SEPARATE_LAUNCHES)
    }

    fn has_inputs(&self) -> bool {
        self.kernel.cells().next().is_some()
    }

    fn launch(&self, rows: &[Row]) -> Launch {
        let mut table = Vec::new();
        for row in rows {
            let mut cells = row.cells.clone();
            for (position, ty, range) in &self.ranged_cells {
                let cell = &mut cells[*position];
                // A row is the same in whichever launch it is.
                let mut random = Random::named(0, &hex::encode(&*cell));
                confine(ty, range, cell, &mut random);
            }
            self.kernel.push_row(&mut table, &cells);
        }
        let buffer = |index: usize| {
            rows.iter().map(|row| &row.buffers[index][..]).collect::<Vec<_>>().concat()
        };
        self.kernel.launch(
            self.name,
            table,
            (0..self.kernel.buffer_sizes().len()).map(buffer).collect(),
        )
    }

    fn random_row(&self, pools: &mut Pools<'_>, random: &mut Random) -> Row {
        let cell = |ty: &Type| {
            if ty.is_ptr() { self.survey.draw_skew(random) } else { pools.draw(ty, random) }
        };
        let mut cells: Vec<_> = self.kernel.cells().map(cell).collect();
        self.aligned_cells.iter().for_each(|&position| cells[position].fill(0));
        let sizes = self.kernel.buffer_sizes().iter();
        let mut buffers: Vec<_> =
            sizes.map(|&len| self.survey.draw_memory(len, pools, random)).collect();
        // Code often compares memory with an argument, as `cmpxchg` does.
        let numbers: Vec<_> =
            self.kernel.cells().zip(&cells).filter(|(ty, _)| !ty.is_ptr()).collect();
        if let (Some(buffer), Some((_, cell))) =
            (buffers.first_mut(), numbers.get(random.below(2 * numbers.len())))
        {
            *buffer = cell.iter().copied().cycle().take(buffer.len()).collect();
        }
        Row { cells, buffers }
    }

    /// First every combination, if there are few. Otherwise every value in each pool, then pairs of
    /// the most telling ones, then random rows.
    fn rows(&self, pools: &mut Pools<'_>, random: &mut Random) -> Vec<Row> {
        let row_bytes = 1 + self.kernel.buffer_sizes().iter().sum::<usize>();
        let cost = self.survey.instruction_count + 4 * self.kernel.cells().count() + 1;
        let affordable = (INSTRUCTION_BUDGET / cost).min(BYTE_BUDGET / row_bytes).clamp(BLOCK, 512);
        let total_bits: u64 = self.kernel.cells().map(|ty| u64::from(bits(ty))).sum();
        let exhaustive = total_bits <= 8;
        let count = match total_bits {
            // It may still depend on which thread it is.
            0 if !self.has_state => 2 * BLOCK,
            _ if exhaustive => 1 << total_bits,
            _ => affordable,
        };
        let mut rows: Vec<_> = (0..count).map(|_| self.random_row(pools, random)).collect();
        let mut used_bits = 0;
        for (position, ty) in self.kernel.cells().enumerate().filter(|(_, ty)| !ty.is_ptr()) {
            let pool = pools.of(ty);
            for (index, row) in rows.iter_mut().enumerate() {
                let pair = index.checked_sub(count / 2).filter(|&pair| pair < (count / 4).min(81));
                row.cells[position] = match pair {
                    _ if exhaustive => integer_cell(ty, (index >> used_bits) as i128),
                    Some(pair) => pool[[pair % 9, pair / 9][position % 2] % pool.len()].clone(),
                    None if index < pool.len().min(count / 2) => {
                        pool[(index + position) % pool.len()].clone()
                    }
                    None => continue,
                };
            }
            used_bits += bits(ty);
        }
        rows
    }

    /// A warp's rows. Masks, lane numbers and barrier ids must be the same in every thread.
    fn warp(&self, pools: &mut Pools<'_>, random: &mut Random) -> Vec<Row> {
        let mut rows: Vec<_> = (0..BLOCK).map(|_| self.random_row(pools, random)).collect();
        for (position, ty) in self.kernel.cells().enumerate() {
            let shared = match (ty, random.below(8)) {
                (Type::Ptr(_), _) => 0,
                (Type::Int(32), 0..=2) => -1,
                (Type::Int(32), 3) => 32,
                (Type::Int(32), 4 | 5) => random.below(16) as i128,
                _ => continue,
            };
            rows.iter_mut().for_each(|row| row.cells[position] = integer_cell(ty, shared));
        }
        rows
    }
}

impl Memory<'_> {
    /// A pointer into `space`, `skew` bytes into memory that is this thread's own.
    fn pointer(&mut self, kernel: &mut RowKernel, space: u32, len: usize, skew: &str) -> String {
        let behind = match self.backing {
            Backing::Space(behind) if space == space::GENERIC => behind,
            _ => space,
        };
        let is_staged = ![space::GENERIC, space::GLOBAL].contains(&behind);
        let buffer = kernel.buffer(if is_staged { STAGED_BYTES } else { len });
        if self.backing == Backing::Pointers && !is_staged {
            let target = kernel.buffer(len);
            repeat(kernel, len / 8, |kernel, index| {
                let generic = cast(kernel, &target, space::GLOBAL, space::GENERIC);
                let slot =
                    kernel.value(format!("getelementptr ptr, {GLOBAL} {buffer}, i32 {index}"));
                kernel.line(format!("store ptr {generic}, {GLOBAL} {slot}, align 8"));
            });
        }
        let (start, home) =
            if is_staged { self.stage(kernel, behind, &buffer) } else { (buffer, space::GLOBAL) };
        let skewed =
            kernel.value(format!("getelementptr i8, {} {start}, i32 {skew}", Type::Ptr(home)));
        cast(kernel, &skewed, home, space)
    }

    /// Memory in or behind `space` that stands in for `buffer`, and the space that it is in.
    fn stage(&mut self, kernel: &mut RowKernel, space: u32, buffer: &str) -> (String, u32) {
        let name = format!("@{}{}", self.symbol, kernel.fresh_name());
        let array = Type::array(STAGED_BYTES as u64, Type::I8);
        let (start, home) = match space {
            // A kernel cannot write constant memory, so all threads get the same bytes.
            space::CONST => {
                let kind = ConstantKind::Bytes(Random::new(0).bytes(STAGED_BYTES));
                let bytes =
                    Module::default().show(&Constant { ty: array.clone(), kind }).to_string();
                self.globals += &format!(
                    "{name} = internal addrspace(4) constant {array} {bytes}, align 256\n"
                );
                return (name, space);
            }
            space::LOCAL => (kernel.value(format!("alloca {array}, align 256")), space::GENERIC),
            _ => {
                self.globals += &format!(
                    "{name} = internal addrspace(3) global [{BLOCK} x {array}] undef, align 256\n"
                );
                (
                    kernel
                        .value(format!("getelementptr {array}, ptr addrspace(3) {name}, i32 %tid")),
                    space::SHARED,
                )
            }
        };
        let (staged, original) =
            (format!("{} {start}", Type::Ptr(home)), format!("{GLOBAL} {buffer}"));
        copy(kernel, &original, &staged, &Type::I64, STAGED_BYTES / 8);
        self.staged.push((staged, original));
        (start, home)
    }
}

fn check_parameter(Param { ty, attrs }: &Param) -> Result<(), String> {
    use space::*;
    if !is_passable(ty) {
        return Err(format!("a caller makes no argument of more than {MAX_LEAVES} scalars"));
    }
    if attrs.dereferenceable > MAX_POINTEE_BYTES {
        return Err(format!("a caller puts at most {MAX_POINTEE_BYTES} bytes behind a pointer"));
    }
    let spaces = [GENERIC, GLOBAL, SHARED, CONST, LOCAL, SHARED_CLUSTER];
    if ty.any(&mut |part| matches!(part, Type::Ptr(space) if !spaces.contains(space))) {
        return Err(format!("a caller has no memory for an argument of type `{ty}`"));
    }
    Ok(())
}

/// A pointer that, as further inputs say, is its own, or equals an earlier one of its type, or lies
/// `step` bytes past that. Each pointer comes with its name and type.
fn overlapping(
    kernel: &mut RowKernel,
    earlier: &[(String, &Type, String)],
    (name, ty, mut pointer): (&str, &Type, String),
    step: u64,
) -> String {
    /// More would leave few calls in which all pointers are apart.
    const PARTNERS: usize = 2;
    let partners = earlier.iter().rev().filter(|(_, own, _)| *own == ty).take(PARTNERS);
    for (other_name, _, other) in partners {
        let label = format!("{name} at {other_name} (1) or just past it (2)");
        let choice = kernel.input(&label, &Type::Int(3));
        let past = kernel.value(format!("getelementptr i8, {ty} {other}, i32 {step}"));
        for (code, place) in [(1, other), (2, &past)] {
            let is_chosen = kernel.value(format!("icmp eq i3 {choice}, {code}"));
            pointer = kernel.value(format!("select i1 {is_chosen}, {ty} {place}, {ty} {pointer}"));
        }
    }
    pointer
}

/// What to pass for `...`: the types that `va_arg` asks for.
fn variadic_params(callee: &Function) -> impl Iterator<Item = Param> {
    let reads =
        callee.instructions().filter(|each| callee.variadic && matches!(each.op, Op::VaArg(_)));
    reads.map(|each| Param { ty: callee.result_type(each).clone(), attrs: ParamAttrs::default() })
}

/// The attributes that a call must repeat, because they decide how a value is passed.
fn abi(attrs: &ParamAttrs) -> ParamAttrs {
    let ParamAttrs { zeroext, signext, stack_align, .. } = *attrs;
    let (byval, sret) = (attrs.byval.clone(), attrs.sret.clone());
    let align = attrs.align.filter(|_| byval.is_some());
    ParamAttrs { zeroext, signext, stack_align, byval, sret, align, ..ParamAttrs::default() }
}

/// Casts a pointer by way of the generic space.
fn cast(kernel: &mut RowKernel, pointer: &str, from: u32, to: u32) -> String {
    if from == to {
        return pointer.into();
    }
    let next = if from == space::GENERIC { to } else { space::GENERIC };
    let step =
        kernel.value(format!("addrspacecast {} {pointer} to {}", Type::Ptr(from), Type::Ptr(next)));
    cast(kernel, &step, next, to)
}

/// A loop whose body is given an `i32` that counts from 0.
fn repeat(kernel: &mut RowKernel, count: usize, body: impl FnOnce(&mut RowKernel, &str)) {
    if count == 0 {
        return;
    }
    let name = kernel.fresh_name();
    kernel.line(format!("br label %{name}.start"));
    kernel.line(format!("{name}.start:"));
    kernel.line(format!("br label %{name}.loop"));
    kernel.line(format!("{name}.loop:"));
    let index =
        kernel.value(format!("phi i32 [ 0, %{name}.start ], [ %{name}.next, %{name}.loop ]"));
    body(kernel, &index);
    kernel.line(format!("%{name}.next = add i32 {index}, 1"));
    let more = kernel.value(format!("icmp ult i32 %{name}.next, {count}"));
    kernel.line(format!("br i1 {more}, label %{name}.loop, label %{name}.done"));
    kernel.line(format!("{name}.done:"));
}

/// Copies `count` of `unit` between two pointers, each written with its type.
fn copy(kernel: &mut RowKernel, from: &str, to: &str, unit: &Type, count: usize) {
    repeat(kernel, count, |kernel, index| {
        let [from, to] = [from, to].map(|pointer| {
            let ty = pointer.split(['%', '@']).next().unwrap_or_default();
            format!("{ty}{}", kernel.value(format!("getelementptr {unit}, {pointer}, i32 {index}")))
        });
        let value = kernel.value(format!("load {unit}, {from}"));
        kernel.line(format!("store {unit} {value}, {to}"));
    });
}
