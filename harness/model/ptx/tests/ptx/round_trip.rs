//! Random trees survive printing and parsing, and damaged text never panics.

use proptest::{collection::vec, option, prelude::*, sample::select};
use warpcheck_ptx::*;

fn name() -> impl Strategy<Value = String> {
    select(&["a", "%r1", "$L__BB0_2", "_x$", "generic", "%0"][..]).prop_map(String::from)
}

fn constant() -> impl Strategy<Value = Constant> {
    prop_oneof![
        any::<i64>().prop_map(Constant::Int),
        any::<u32>().prop_map(Constant::F32),
        any::<u64>().prop_map(Constant::F64)
    ]
}

fn operand() -> impl Strategy<Value = Operand> {
    let leaf = prop_oneof![
        name().prop_map(Operand::Name),
        name().prop_map(|name| Operand::Name(name + ".x")),
        name().prop_map(Operand::Not),
        name().prop_map(Operand::Negated),
        constant().prop_map(Operand::Constant),
        (name(), any::<i64>()).prop_map(|(name, offset)| Operand::Offset(name, offset)),
    ];
    leaf.prop_recursive(2, 8, 3, |inner| {
        prop_oneof![
            vec(inner.clone(), 1..3).prop_map(Operand::Address),
            vec(inner.clone(), 1..3).prop_map(Operand::Vector),
            (name(), inner).prop_map(|(name, index)| Operand::Element(name, index.into())),
        ]
    })
}

fn initializer() -> impl Strategy<Value = Initializer> {
    let address = (name(), any::<bool>(), any::<i64>())
        .prop_map(|(name, generic, offset)| Initializer::Address { name, generic, offset });
    prop_oneof![constant().prop_map(Initializer::Constant), address].prop_recursive(
        2,
        8,
        3,
        |inner| {
            prop_oneof![
                vec(inner.clone(), 0..3).prop_map(Initializer::List),
                (0..8, inner).prop_map(|(byte, value)| Initializer::Masked(
                    0xffu64 << (8 * byte),
                    value.into()
                )),
            ]
        },
    )
}

prop_compose! {
    fn variable()(
        linkage in option::of(select(&[Linkage::Extern, Linkage::Weak][..])),
        space in select(&[Space::Reg, Space::Global, Space::Param, Space::Shared][..]),
        align in option::of((0..8u32).prop_map(|power| 1 << power)),
        vector in select(&[1, 2, 4][..]),
        ty in select(&[Type::Pred, Type::B128, Type::F16x2, Type::S8, Type::TexRef][..]),
        name in name(),
        count in option::of(any::<u32>()),
        dimensions in vec(option::of(any::<u64>()), 0..3),
        initializer in option::of(initializer()),
    ) -> Variable {
        Variable {
            line: 1, attribute: None, pointer: None,
            linkage, space, align, vector, ty, name, count, dimensions, initializer,
        }
    }
}

fn signature() -> impl Strategy<Value = Signature> {
    let parameter = || variable().prop_map(|v| Variable { linkage: None, initializer: None, ..v });
    let tuning =
        vec(any::<u32>(), 0..3).prop_map(|values| Tuning { name: "maxntid".into(), values });
    (vec(parameter(), 0..2), vec(parameter(), 0..3), vec(tuning, 0..2))
        .prop_map(|(results, parameters, tunings)| Signature { results, parameters, tunings })
}

fn statement() -> impl Strategy<Value = Statement> {
    let guard =
        (any::<bool>(), name()).prop_map(|(negated, predicate)| Guard { negated, predicate });
    let opcode = select(&["ret", "ld.shared::cta.v2.u32", "tex.2d"][..]).prop_map(String::from);
    let leaf = prop_oneof![
        (option::of(guard), opcode, vec(operand(), 0..4)).prop_map(|(guard, opcode, operands)| {
            Statement::Instruction(Instruction { line: 1, guard, opcode, operands })
        }),
        name().prop_map(Statement::Label),
        variable().prop_map(|variable| Statement::Variable(variable.into())),
        (name(), signature())
            .prop_map(|(name, signature)| Statement::CallPrototype(name, signature.into())),
        (name(), vec(name(), 1..3))
            .prop_map(|(name, targets)| Statement::CallTargets(name, targets)),
    ];
    leaf.prop_recursive(2, 8, 3, |inner| vec(inner, 0..3).prop_map(Statement::Block))
}

fn module() -> impl Strategy<Value = Module> {
    let function = (any::<bool>(), name(), signature(), option::of(vec(statement(), 0..6)))
        .prop_map(|(is_kernel, name, signature, body)| {
            Item::Function(Function {
                line: 1,
                linkage: None,
                is_kernel,
                attribute: None,
                name,
                signature,
                body,
            })
        });
    vec(prop_oneof![function, variable().prop_map(Item::Variable)], 0..4).prop_map(|items| Module {
        version: (8, 7),
        target: vec!["sm_90a".into()],
        address_size: Some(64),
        items,
    })
}

proptest! {
    /// On one line, so that the line numbers agree too.
    #[test]
    fn printed_modules_parse_back(module in module()) {
        prop_assert_eq!(parse(&module.to_string().replace('\n', " ")), Ok(module));
    }

    #[test]
    fn damaged_text_gets_an_error_inside_it(
        module in module(),
        cut: prop::sample::Index,
        junk in "\\PC{0,3}",
    ) {
        let mut text = module.to_string();
        text.insert_str(cut.index(text.len()), &junk);
        if let Err(error) = parse(&text) {
            prop_assert!(error.line as usize <= text.lines().count() + 1);
        }
    }
}
