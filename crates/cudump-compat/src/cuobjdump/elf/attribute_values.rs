//! The attributes whose values are spelt out. They go by name, so a release spells out only those that it names.

use cudump_binary::{Annotation, Attribute, IndirectBranch, MbarrierUse, Parameter};

use super::subject::{Shown, Subject, string_at};
use super::text::Text;

const CUT: &str = "the value ends early";

/// Each list of names is indexed by the value.
const SHADER_TYPES: [&str; 13] = [
    "NONE",
    "VERTEX",
    "PIXEL",
    "GEOMETRY",
    "COMPUTE",
    "TESSELLATION_INIT",
    "TESSELLATION",
    "VERTEX_A",
    "VERTEX_B",
    "VERTEX_AB",
    "MESH",
    "TASK",
    "CUDA",
];

const MBARRIER_INSTRUCTIONS: [&str; 11] = [
    "INIT",
    "ARRIVE",
    "ARRIVE_NOCOMPLETE",
    "ARRIVE_DROP",
    "ARRIVE_DROP_NOCOMPLETE",
    "TEST_WAIT",
    "TEST_WAIT_PARITY",
    "CP_ASYNC_ARRIVE",
    "INVAL",
    "TRY_WAIT",
    "TRY_WAIT_PARITY",
];

/// These lists start with the value 1.
const STUB_KINDS: [&str; 3] = ["FUNC_UFT_STUB", "FUNC_ATENTRY_STUB", "FUNC_ATEXIT_STUB"];

const ENTRY_FRAGMENTS: [&str; 9] = [
    "TEST1",
    "TEST2",
    "TEST3",
    "TMEM_CTA1",
    "TMEM_CTA2",
    "TMEM_CTA1_V2",
    "TMEM_CTA2_V2",
    "RESIZE_SMEM",
    "DEVICE_MEMCPY",
];

const LANGUAGES: [&str; 10] =
    ["SASS", "NVSAL", "PTX", "NVVM", "CUDA_C++", "CUDA_C++_Tile", "TILEIR", "CUTILE", "FORTRAN", "OPTIX"];

const INSTRUCTION_KINDS: [&str; 3] = [
    "PREFETCH_L1_VALID_ADDR",
    "FENCE_PROXY_ASYNC_GENERIC_SR_SMEM_READS_RELEASE_CLUSTER",
    "FENCE_ALIAS_SR_READ_RELEASE_SYS",
];

/// Each with its bit.
const SPARSE_VARIANTS: [(u16, &str); 9] = [
    (0, "QGMMA.SP"),
    (1, "HGMMA.SP"),
    (2, "IGMMA.SP"),
    (3, "QMMA.SP"),
    (4, "HMMA.SP"),
    (5, "IMMA.SP"),
    (6, "UTC*MMASparse"),
    (7, "OMMA.SP"),
    (15, "UNKNOWN"),
];

/// Each with the index of its word, and what follows it.
const STATISTICS: [(&str, usize, &str); 15] = [
    ("instructions", 0, "\t"),
    ("loops", 1, "\t"),
    ("non-div branches", 2, "\t"),
    ("divergent branches", 3, "\t"),
    ("lmem spill bytes", 4, "\t"),
    ("total frame spill bytes", 15, "\t"),
    ("local loads", 5, "\t"),
    ("local stores", 6, "\t"),
    ("global loads", 7, "\t"),
    ("global stores", 8, "\t"),
    ("tex reads", 9, "\t"),
    ("surf reads", 10, "\t"),
    ("surf writes", 11, ""),
    ("shared loads", 13, "\t"),
    ("shared stores", 14, "\t"),
];

pub fn compatibility(_: &Subject<'_>, _: &Attribute<'_>, name: &str, value: Value<'_>, text: &mut Text<'_>) -> Shown {
    match (name.strip_prefix("EICOMPAT_ATTR_").unwrap_or(name), value) {
        ("INST_TCGEN05_MMA_DEPRECATED", Value::Byte(_)) => text.put("N/A"),
        ("CUDA_DRIVER_VERSION", Value::Half(version)) => write!(text, "{}.{}", version >> 8, version & 0xff),
        ("FINALIZER_VERSION" | "MIN_FINALIZER_VERSION_FOR_MVC", Value::Half(version)) => match version {
            u16::MAX => text.put("UNKNOWN"),
            _ => write!(text, "{}.{}.{}", version >> 10, version >> 6 & 0xf, version & 0x3f),
        },
        (_, value) => value.write_numbers(text),
    }
    Ok(())
}

pub fn information(
    subject: &Subject<'_>,
    attribute: &Attribute<'_>,
    name: &str,
    value: Value<'_>,
    text: &mut Text<'_>,
) -> Shown {
    match (name.strip_prefix("EIATTR_").unwrap_or(name), value) {
        ("SHADER_TYPE", Value::Half(kind)) if subject.release.names_shader_types => {
            match SHADER_TYPES.get(usize::from(kind)) {
                Some(kind) => writeln!(text, "EIVALUE_SHADER_TYPE_{kind}"),
                None => text.put("UNKNOWN\n"),
            }
        }
        ("SPARSE_MMA_MASK", Value::Half(mask @ 1..)) => {
            text.put("Used Sparse Variants :");
            let used = SPARSE_VARIANTS.iter().filter(|(bit, _)| mask >> bit & 1 != 0);
            used.for_each(|(_, variant)| write!(text, " {variant}"));
        }
        ("STUB_FUNCTION_KIND", Value::Half(kind)) => {
            counted_from_one(&STUB_KINDS, kind.into()).into_iter().for_each(|kind| writeln!(text, "{kind}"));
        }
        ("NVSAL_SW_WAR", Value::Half(mask)) => write!(text, " {mask:#x}"),
        (name, Value::Words(words)) => return list(subject, attribute, name, words, text),
        (_, value) => value.write_numbers(text),
    }
    Ok(())
}

fn counted_from_one(names: &[&'static str], value: u32) -> Option<&'static str> {
    names.get((value as usize).checked_sub(1)?).copied()
}

/// Values of any number of elements.
fn list(subject: &Subject<'_>, attribute: &Attribute<'_>, name: &str, words: &[u32], text: &mut Text<'_>) -> Shown {
    let (pairs, quadruples) = (words.as_chunks::<2>().0, words.as_chunks::<4>().0);
    match name {
        "EXTERNS" => {
            text.put("externs:\t");
            for &index in words {
                symbol(subject, index, text)?;
                text.put("\t");
            }
        }
        "SYSCALLS_FALLBACK" => {
            for &[call, fallback] in pairs {
                symbol(subject, call, text)?;
                text.put(" -> ");
                symbol(subject, fallback, text)?;
                text.put("\n");
            }
        }
        "ATOM16_EMUL_INSTR_REG_MAP" => {
            pairs.iter().for_each(|[offset, register]| write!(text, "({offset:#x}, {})  ", register & 0xffff));
        }
        "COROUTINE_RESUME_ID_OFFSETS" => pairs.iter().for_each(|[id, offset]| write!(text, "({id}, {offset:#x})  ")),
        "PER_REG_TARGET_PERF_STATS" => {
            for &[registers, _, low, high] in quadruples {
                write!(text, "({registers}, {:.6})  ", f64::from_bits(u64::from(high) << 32 | u64::from(low)));
            }
        }
        "MBARRIER_INSTR_OFFSETS" => attribute.mbarrier_uses().for_each(|used| mbarrier(used, text)),
        "AT_ENTRY_FRAGMENTS" => {
            text.put("At Entry Fragments :\t");
            for &fragment in words {
                match counted_from_one(&ENTRY_FRAGMENTS[..subject.release.entry_fragments], fragment) {
                    Some(fragment) => write!(text, " AT_ENTRY_FRAGMENT_{fragment}"),
                    None => text.put(" unknown Attribute"),
                }
            }
            text.put("\n");
        }
        "LANGUAGE" => {
            text.put("Language:\t");
            words.iter().for_each(|&word| write!(text, " {}", counted_from_one(&LANGUAGES, word).unwrap_or("UNKNOWN")));
            text.put("\n");
        }
        "INSTR_OFFSETS" => {
            let (&kind, offsets) = words.split_first().ok_or(CUT)?;
            write!(text, "Instruction Kind : {}", counted_from_one(&INSTRUCTION_KINDS, kind).unwrap_or("UNKNOWN"));
            offsets.iter().for_each(|offset| write!(text, "\n\t\t{offset:#x}"));
        }
        "INDIRECT_BRANCH_TARGETS" => return branch_targets(attribute, text),
        "ANNOTATIONS" => return annotations(subject, attribute, text),
        _ => return record(subject, attribute, name, words, text),
    }
    Ok(())
}

/// Values of a fixed size.
fn record(subject: &Subject<'_>, attribute: &Attribute<'_>, name: &str, words: &[u32], text: &mut Text<'_>) -> Shown {
    let of_function = |text: &mut Text<'_>| -> Shown<u32> {
        let (function, figure) = whole(attribute.symbol_and_figure(), words, text)?;
        text.put("function: ");
        symbol(subject, function, text).map(|()| figure)
    };
    match name {
        "FRAME_SIZE" => of_function(text).map(|size| text.hex("\tframe size: ", size)),
        "MIN_STACK_SIZE" => of_function(text).map(|size| text.hex("\tmin stack size: ", size)),
        "SAM_REGION_STACK_SIZE" => of_function(text).map(|size| write!(text, "\tSam region stack size: {size:#x}")),
        "REGCOUNT" => of_function(text).map(|count| write!(text, "\tregister count: {}", count as i32)),
        "LOAD_CACHE_REQUEST" => of_function(text)
            .map(|request| write!(text, "\tcache request : {}", if request == 0 { "OFF" } else { "ON" })),
        "SHARED_SCRATCH" => {
            first(words, text).map(|[start, size]| write!(text, "start offset: {start:#x}\tsize: {}", size as i32))
        }
        "KPARAM_INFO" | "KPARAM_INFO_V2" => {
            whole(attribute.parameter(), words, text).map(|value| parameter(value, text))
        }
        "QUERY_NUMATTRIB" => first(words, text).map(|[counts]| {
            let [unified, texture, sampler, surface] = counts.to_le_bytes();
            write!(text, "NumAttrib for Texture query descriptor in Unified Mode: {unified:#x}");
            write!(text, "\n\t\tNumAttrib for Texture query descriptor in Independent Mode: {texture:#x}");
            write!(text, "\n\t\tNumAttrib for Sampler query descriptor in Independent Mode: {sampler:#x}");
            write!(text, "\n\t\tNumAttrib for Surface query descriptor : {surface:#x}");
        }),
        "STATISTICS" => first::<16>(words, text).map(|counts| {
            STATISTICS.iter().for_each(|&(label, index, end)| write!(text, "{label}: {}{end}", counts[index] as i32));
        }),
        _ => {
            Value::Words(words).write_numbers(text);
            Ok(())
        }
    }
}

/// Where there are too few words, they are shown as numbers.
fn first<const N: usize>(words: &[u32], text: &mut Text<'_>) -> Shown<[u32; N]> {
    whole(words.first_chunk().copied(), words, text)
}

fn whole<T>(value: Option<T>, words: &[u32], text: &mut Text<'_>) -> Shown<T> {
    value.ok_or_else(|| {
        Value::Words(words).write_numbers(text);
        CUT.into()
    })
}

fn symbol(subject: &Subject<'_>, index: u32, text: &mut Text<'_>) -> Shown {
    let name = subject.symbol_name(index).map(|name| text.put(name));
    text.hex("(", index);
    text.put(")");
    name
}

pub enum Value<'a> {
    Byte(u8),
    Half(u16),
    Words(&'a [u32]),
}

impl Value<'_> {
    pub fn write_numbers(&self, text: &mut Text<'_>) {
        match self {
            Self::Byte(byte) => text.hex("", *byte),
            Self::Half(half) => text.hex("", *half),
            Self::Words(words) => words.iter().for_each(|&word| {
                text.hex("", word);
                text.put(" ");
            }),
        }
    }
}

fn parameter(parameter: Parameter, text: &mut Text<'_>) {
    let Parameter { index, ordinal, offset, size, pointee_alignment, space, bank } = parameter;
    text.hex("Index : ", index);
    text.hex("\tOrdinal : ", ordinal);
    text.hex("\tOffset  : ", offset);
    text.hex("\tSize    : ", size);
    text.hex("\n\t\tPointee's logAlignment : ", pointee_alignment);
    text.hex("\tSpace : ", space);
    if let Some((bank, is_in_shared)) = bank {
        text.hex("\tcbank : ", bank);
        text.put(if is_in_shared { "\tParameter Space : SMEM" } else { "\tParameter Space : CBANK" });
    }
    text.put("\t");
}

fn mbarrier(used: MbarrierUse, text: &mut Text<'_>) {
    let MbarrierUse { address, operation, register, uniform_register, displacement, stride } = used;
    write!(text, "\n\t{address:#x}\t:\tInstruction Kind : ");
    match MBARRIER_INSTRUCTIONS.get(operation as usize) {
        Some(instruction) => write!(text, "MBARRIER_{instruction}"),
        None => text.put("Unknown Instruction"),
    }
    write!(text, "\t(R{register} + UR{uniform_register}");
    if displacement != 0 {
        write!(text, " + {displacement}");
    }
    write!(text, ")\tStride : MBARRIER_STRIDE_X{stride}");
}

fn branch_targets(attribute: &Attribute<'_>, text: &mut Text<'_>) -> Shown {
    for branch in attribute.indirect_branches() {
        let IndirectBranch { address, is_call, count, targets } = branch?;
        let kind = if is_call { " (kind_call)" } else { "" };
        write!(text, "\n\t\tOffset of Indirect Branch: {address:#x}{kind}\t Number of targets: {count}\n\t\t");
        if targets.len() < count as usize {
            return Err(CUT.into());
        }
        text.put(if targets.is_empty() { "" } else { "Targets: " });
        Value::Words(&targets).write_numbers(text);
        text.put("\n");
    }
    Ok(())
}

fn annotations(subject: &Subject<'_>, attribute: &Attribute<'_>, text: &mut Text<'_>) -> Shown {
    let (mut annotations, mut separator) = (attribute.annotations(), "");
    while let Some(annotation) = annotations.next() {
        text.put(std::mem::replace(&mut separator, "\n\t\t"));
        match annotation? {
            Annotation::Spill(address) => write!(text, "SpillRefill : \tOffset : {address:#x}"),
            Annotation::Instruction(address, note) => {
                write!(text, "InstructionInfo : \tOffset : {address:#x}\t: ");
                text.put(string_at(note, 0)?);
            }
            Annotation::Function(note) => {
                text.put("FunctionInfo : \t");
                text.put(string_at(note, 0)?);
            }
            Annotation::Unknown(_) if subject.release.marks_unknown_annotations => text.put("UnknownKind : \t"),
            // Older releases take it for a spill, whose address is the next word.
            Annotation::Unknown(_) => match annotations.next() {
                Some(Ok(Annotation::Unknown(address))) => write!(text, "SpillRefill : \tOffset : {address:#x}"),
                _ => return Err(CUT.into()),
            },
        }
    }
    Ok(())
}
