//! The instructions that are tried, and their operands.

use launch::Random;

/// Each line is `RESULT SOURCES: CODE`, with a letter for each operand. In the code, `D` is the
/// result and `S` the sources. Each choice in `{…|…}` is tried with each of the others.
///
/// `h`, `w` and `l` are integers of 16, 32 and 64 bits, and their capitals are not zero. `n` is a
/// count of bits. `x`, `b`, `f` and `d` are `f16`, `bf16`, `f32` and `f64`.
///
/// A NaN is quieted before it is rounded to `tf32`: ptxas drops the low bits of a payload, even if
/// no other is set.
const FORMS: &str = "
h hh: {add|sub|mul.lo|mul.hi|min|max}.{s|u}16 D, S
w ww: {add|sub|mul.lo|mul.hi|min|max|mul24.lo|mul24.hi}.{s|u}32 D, S
l ll: {add|sub|mul.lo|mul.hi|min|max}.{s|u}64 D, S
w ww: {add|sub}.sat.s32 D, S
w hh: mul.wide.{s|u}16 D, S
l ww: mul.wide.{s|u}32 D, S
l wwl: mad.wide.{s|u}32 D, S
h hhh: {mad.lo|mad.hi|sad}.{s|u}16 D, S
w www: {mad.lo|mad.hi|mad24.lo|mad24.hi|sad}.{s|u}32 D, S
w www: {mad|mad24}.hi.sat.s32 D, S
l lll: {mad.lo|mad.hi|sad}.{s|u}64 D, S
h hH: {div|rem}.{s|u}16 D, S
w wW: {div|rem}.{s|u}32 D, S
l lL: {div|rem}.{s|u}64 D, S
h h: {abs.s|neg.s|not.b|cnot.b}16 D, S
w w: {abs.s|neg.s|not.b|cnot.b|popc.b|clz.b|brev.b}32 D, S
l l: {abs.s|neg.s|not.b|cnot.b|brev.b}64 D, S
w l: {popc|clz}.b64 D, S
w w: bfind{|.shiftamt}.{s|u}32 D, S
w l: bfind{|.shiftamt}.{s|u}64 D, S
w ww: {add|sub}.cc.u32 %t, S; {addc|subc}.u32 D, 7, 2
w www: {dp4a|dp2a.lo|dp2a.hi}.{s|u}32.{s|u}32 D, S
w ww: {and|or|xor}.b32 D, S
w www: lop3.b32 D, S, {0x1a|0x96|0xe8}
h hn: {shl.b|shr.s|shr.u}16 D, S
w wn: {shl.b|shr.s|shr.u}32 D, S
l ln: {shl.b|shr.s|shr.u}64 D, S
w wwn: shf.{l|r}.{clamp|wrap}.b32 D, S
w wnn: bfe.{s|u}32 D, S
l lnn: bfe.{s|u}64 D, S
w wwnn: bfi.b32 D, S
l llnn: bfi.b64 D, S
w wn: szext.{clamp|wrap}.{s|u}32 D, S
w nn: bmsk.{clamp|wrap}.b32 D, S
w www: prmt.b32{|.f4e|.b4e|.rc8|.ecl|.ecr|.rc16} D, S
w www: slct.b32.s32 D, S
w wwf: slct{|.ftz}.b32.f32 D, S
w ww: set.{eq|ne|lt|le|gt|ge}.u32.{s|u}32 D, S
w ll: setp.{eq|lt|ge}.{s|u}64 %p, S; selp.b32 D, 5, 9, %p
w hh: setp.{eq|lt|ge}.{s|u}16 %p, S; selp.b32 D, 5, 9, %p
w ff: setp.{eq|ne|lt|le|equ|neu|gtu|geu|num|nan}{|.ftz}.f32 %p, S; selp.b32 D, 5, 9, %p
w dd: setp.{eq|ne|lt|le|equ|neu|gtu|geu|num|nan}.f64 %p, S; selp.b32 D, 5, 9, %p
w f: testp.{finite|infinite|number|notanumber|normal|subnormal}.f32 %p, S; selp.b32 D, 5, 9, %p
w w: cvt{|.sat}.{s|u}{8|16}.{s|u}32 D, S
l w: cvt.{s|u}64.{s|u}{8|16|32} D, S
w l: cvt{|.sat}.{s|u}32.{s|u}64 D, S
f ff: {add|sub|mul}.{rn|rz|rm|rp}{|.ftz|.sat}.f32 D, S
f fff: fma.{rn|rz}{|.ftz|.sat}.f32 D, S
f ff: {div.rn|div.full|div.approx|min|max}{|.ftz}.f32 D, S
f ff: {copysign|min.NaN|max.NaN|min.xorsign.abs}.f32 D, S
f f: {abs|neg}{|.ftz}.f32 D, S
f f: {rcp|sqrt|rsqrt|sin|cos|lg2|ex2}.approx{|.ftz}.f32 D, S
d dd: {add.rn|sub.rn|mul.rn|add.rz|min|max|copysign}.f64 D, S
d ddd: fma.rn.f64 D, S
d d: {abs|neg}.f64 D, S
x xx: {add.rn|mul.rn|min|max}.f16 D, S
f f: cvt{.rni|.rzi|.rmi|.rpi|.sat}{|.ftz}.f32.f32 D, S
d d: cvt.{rni|rzi|rmi|rpi}.f64.f64 D, S
w f: cvt.{rni|rzi|rmi|rpi}{|.ftz}.{s|u}32.f32 D, S
h f: cvt.{rni|rzi}.{s|u}16.f32 D, S
l f: cvt.{rni|rzi}.{s|u}64.f32 D, S
w d: cvt.{rni|rzi}.{s|u}32.f64 D, S
l d: cvt.{rni|rzi}.{s|u}64.f64 D, S
f w: cvt.{rn|rz|rm|rp}.f32.{s|u}32 D, S
f l: cvt.{rn|rz}.f32.{s|u}64 D, S
d l: cvt.{rn|rz}.f64.{s|u}64 D, S
f d: cvt.{rn|rz|rm|rp}{|.ftz}.f32.f64 D, S
d f: cvt{|.ftz}.f64.f32 D, S
x f: cvt.{rn|rz}{|.relu|.satfinite}.f16.f32 D, S
b f: cvt.{rn|rz}.bf16.f32 D, S
f x: cvt.f32.f16 D, S
f f: add.rn.f32 %t, S, 0f80000000; cvt.rna{|.satfinite}.tf32.f32 D, %t
";

#[derive(Clone, Copy)]
pub(super) enum Operand {
    Integer { bits: u32, may_be_zero: bool },
    Count,
    Float { exponent: u32, fraction: u32 },
}

pub(super) struct Form {
    pub(super) code: String,
    pub(super) result: Operand,
    pub(super) sources: Vec<Operand>,
}

pub(super) fn all() -> Vec<Form> {
    let forms = FORMS.trim().lines().flat_map(|line| {
        let (operands, code) = line.split_once(": ").unwrap();
        let operands: Vec<_> = operands.replace(' ', "").chars().map(Operand::named).collect();
        let form = move |code| Form { code, result: operands[0], sources: operands[1..].to_vec() };
        expand(code).into_iter().map(form)
    });
    forms.collect()
}

fn expand(code: &str) -> Vec<String> {
    let Some((head, tail)) = code.split_once('}') else { return vec![code.into()] };
    let (head, choices) = head.split_once('{').unwrap();
    choices.split('|').flat_map(|choice| expand(&format!("{head}{choice}{tail}"))).collect()
}

impl Form {
    pub(super) fn sample(&self, random: &mut Random) -> Vec<u64> {
        self.sources.iter().map(|source| source.draw(random)).collect()
    }
}

impl Operand {
    fn named(letter: char) -> Self {
        let integer = |bits| Self::Integer { bits, may_be_zero: letter.is_lowercase() };
        let float = |exponent, fraction| Self::Float { exponent, fraction };
        match letter.to_ascii_lowercase() {
            'h' => integer(16),
            'w' => integer(32),
            'l' => integer(64),
            'n' => Self::Count,
            'x' => float(5, 10),
            'b' => float(8, 7),
            'f' => float(8, 23),
            _ => float(11, 52),
        }
    }

    pub(super) fn bits(self) -> u32 {
        match self {
            Self::Integer { bits, .. } => bits,
            Self::Count => 32,
            Self::Float { exponent, fraction } => 1 + exponent + fraction,
        }
    }

    /// Mostly a value at an edge.
    fn draw(self, random: &mut Random) -> u64 {
        let (any, ones) = (random.u64(), u64::MAX >> (64 - self.bits()));
        let mut pick = |values: &[u64]| values[random.below(values.len())];
        match self {
            Self::Integer { may_be_zero, .. } => {
                let edges = [0, 1, ones, ones / 2, ones / 2 + 1, any % 256, !(any % 256), any, any];
                (pick(&edges) & ones).max((!may_be_zero).into())
            }
            Self::Count => pick(&[0, 31, 32, 64, 255, any % 32, any % 32, any % 70]),
            Self::Float { exponent, fraction } => {
                let (top, near) = ((1 << exponent) - 1, any >> 60);
                let exponents = [0, 1, top - 1, top, top / 2, top / 2 + near - 4, top / 2 + 31];
                let exponent = pick(&exponents).min(top);
                let fractions = [0, 1, u64::MAX, 1 << (fraction - 1), any, any];
                let magnitude = exponent << fraction | pick(&fractions) & ((1 << fraction) - 1);
                pick(&[0, ones / 2 + 1]) | magnitude
            }
        }
    }

    /// A number in the same order as the value, which is a NaN if that is. All integers give zero.
    pub(super) fn number(self, bits: u64) -> f64 {
        let Self::Float { exponent, fraction } = self else { return 0.0 };
        let magnitude = bits & ((1 << (exponent + fraction)) - 1);
        match magnitude > ((1 << exponent) - 1) << fraction {
            true => f64::NAN,
            false if magnitude == bits => magnitude as f64,
            false => -(magnitude as f64),
        }
    }
}
