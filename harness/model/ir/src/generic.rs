//! The signatures of LLVM's target-independent intrinsics, and the versions that brought them.

use crate::{Signature, Type};
use rustc_hash::FxHashMap;
use std::sync::LazyLock;

/// The first version (15 for any older), a pattern, and the names that share them.
///
/// A pattern is the result and then the parameters, with commas between the fields of a struct. A
/// capital is an overloaded type: `I` and `J` integers, `F` floats (or vectors of those),
/// `V` an integer vector, `W` a float vector, `P` and `Q` pointers, `T` anything. `e` is the
/// element of the first of these, and `b` is it with `i1` elements. `!` marks a constant.
const FAMILIES: &[(u32, &str, &str)] = &[
    (15, "I I", "ctpop bswap bitreverse"),
    (15, "I I i1!", "ctlz cttz abs"),
    (
        15,
        "I I I",
        "smax smin umax umin sadd.sat uadd.sat ssub.sat usub.sat sshl.sat ushl.sat expect",
    ),
    (15, "I I I I", "fshl fshr"),
    (15, "I,b I I", "sadd.with.overflow uadd.with.overflow ssub.with.overflow"),
    (15, "I,b I I", "usub.with.overflow smul.with.overflow umul.with.overflow"),
    (15, "I I I i32!", "smul.fix umul.fix sdiv.fix udiv.fix smul.fix.sat umul.fix.sat"),
    (15, "I I I i32!", "sdiv.fix.sat udiv.fix.sat"),
    (19, "I J J", "scmp ucmp"),
    (22, "I I I", "clmul"),
    (15, "F F", "fabs sqrt floor ceil trunc rint nearbyint round roundeven canonicalize"),
    (15, "F F", "sin cos exp exp2 log log2 log10 arithmetic.fence"),
    (18, "F F", "exp10"),
    (19, "F F", "tan asin acos atan sinh cosh tanh"),
    (15, "F F F", "copysign minnum maxnum minimum maximum pow"),
    (20, "F F F", "minimumnum maximumnum atan2"),
    (15, "F F F F", "fma fmuladd"),
    (15, "F F I", "powi"),
    (17, "F F I", "ldexp"),
    (17, "F,I F", "frexp"),
    (20, "F,F F", "sincos"),
    (21, "F,F F", "modf sincospi"),
    (15, "I F", "fptosi.sat fptoui.sat lround llround lrint llrint"),
    (15, "b F i32!", "is.fpclass"),
    (15, "e V", "vector.reduce.add vector.reduce.mul vector.reduce.and vector.reduce.or"),
    (15, "e V", "vector.reduce.xor vector.reduce.smax vector.reduce.smin"),
    (15, "e V", "vector.reduce.umax vector.reduce.umin"),
    (15, "e W", "vector.reduce.fmax vector.reduce.fmin"),
    (17, "e W", "vector.reduce.fmaximum vector.reduce.fminimum"),
    (15, "e e W", "vector.reduce.fadd vector.reduce.fmul"),
    (19, "T T", "vector.reverse"),
    (15, "void P Q I i1!", "memcpy memmove memcpy.inline"),
    (15, "void P i8 I i1!", "memset memset.inline"),
    (15, "P P I", "ptrmask"),
    (15, "i1 T", "is.constant"),
    (15, "void i1", "assume"),
    (15, "void", "trap debugtrap donothing sideeffect"),
];

pub(crate) struct Generic {
    name: &'static str,
    pattern: &'static str,
    pub(crate) since: u32,
}

static BY_NAME: LazyLock<FxHashMap<&str, Generic>> = LazyLock::new(|| {
    let family = |&(since, pattern, names): &(u32, &'static str, &'static str)| {
        names.split(' ').map(move |name| (name, Generic { name, pattern, since }))
    };
    FAMILIES.iter().flat_map(family).collect()
});

/// The intrinsic of this name, with or without an overload suffix.
pub(crate) fn find(name: &str) -> Option<&'static Generic> {
    let mut name = name.strip_prefix("llvm.")?;
    loop {
        if let Some(generic) = BY_NAME.get(name) {
            return Some(generic);
        }
        let (rest, suffix) = name.rsplit_once('.')?;
        name = suffix.contains(|c: char| c.is_ascii_digit()).then_some(rest)?;
    }
}

/// The name with its overload suffix, where `name` has none.
pub(crate) fn full_name(name: &str, signature: &Signature) -> Option<String> {
    let overloads = BY_NAME.get(name.strip_prefix("llvm.")?)?.overloads(signature)?;
    Some(overloads.iter().fold(name.into(), |name, ty| format!("{name}.{}", ty.mangled())))
}

impl Generic {
    pub(crate) fn name(&self) -> &'static str {
        self.name
    }

    pub(crate) fn needs_constant(&self, parameter: usize) -> bool {
        self.pattern.split(' ').nth(parameter + 1).is_some_and(|word| word.ends_with('!'))
    }

    /// The overloaded types in the order of the name's suffix; `None` if the signature is wrong.
    pub(crate) fn overloads<'a>(&self, signature: &'a Signature) -> Option<Vec<&'a Type>> {
        let results = match &signature.result {
            Type::Struct(ty) if self.pattern.contains(',') => &ty.fields[..],
            ty => std::slice::from_ref(ty),
        };
        let words: Vec<_> = self.pattern.split([' ', ',']).collect();
        let result_count = self.pattern.matches(',').count() + 1;
        if signature.variadic
            || results.len() != result_count
            || result_count + signature.params.len() != words.len()
        {
            return None;
        }
        let places: Vec<_> =
            words.into_iter().zip(results.iter().chain(&signature.params)).collect();
        let mut bound: Vec<(&str, &Type)> = Vec::new();
        for &(word, ty) in places.iter().filter(|(word, _)| word.starts_with(char::is_uppercase)) {
            match bound.iter().find(|(letter, _)| *letter == word) {
                Some((_, earlier)) if *earlier != ty => return None,
                Some(_) => {}
                None => bound.push((word, ty)),
            }
        }
        let fits = |&(word, ty): &(&str, &Type)| match word {
            "I" | "J" => ty.scalar().is_int(),
            "F" => ty.scalar().is_float(),
            "V" => ty.lanes().is_some() && ty.scalar().is_int(),
            "W" => ty.lanes().is_some() && ty.scalar().is_float(),
            "P" | "Q" => ty.scalar().is_ptr(),
            "T" => true,
            "e" => ty == bound[0].1.scalar(),
            "b" => *ty == bound[0].1.with_scalar(Type::I1),
            spelling => ty.to_string() == spelling.trim_end_matches('!'),
        };
        // Only an exponent may be a scalar among vectors.
        let same_lanes =
            self.name == "powi" || bound.iter().all(|(_, ty)| ty.lanes() == bound[0].1.lanes());
        (same_lanes && places.iter().all(fits)).then(|| bound.iter().map(|(_, ty)| *ty).collect())
    }
}
