//! Return addresses, which from Volta on are plain numbers that a move loads before the call.

use cudump_analysis::{Catalog, Code, Immediate, Jump, JumpKind};
use cudump_sass::{Access, Flow, Instruction, Operation, Register};
use foldhash::{HashMap, HashSet};

use super::found::{Held, Holders};
use crate::references::own_address;

/// How many instructions are followed from one move, and how many moves of one number are.
const REACH: usize = 2048;
const MOST_MOVES: usize = 64;

#[derive(Clone, Copy)]
struct Move {
    position: usize,
    register: Register,
}

pub fn find(catalog: &Catalog<'_>, section: usize, code: &Code<'_>, holders: &mut Holders) {
    let is_call =
        |jump: &&Jump| code.instruction(jump.position).is_some_and(|call| call.operation() == Operation::CALL);
    let calls: Vec<_> = code.jumps.iter().filter(is_call).collect();
    if calls.is_empty() {
        return;
    }
    let mut moves: HashMap<u64, Vec<Move>> = HashMap::default();
    let mut own_positions = Vec::new();
    for (position, instruction) in code.decoded(0..code.slots.len()) {
        let is_plain = !holders.operands.contains_key(&position) && !holders.noted.contains_key(&position);
        if instruction.operation() == Operation::LEPC && is_plain {
            own_positions.push(position);
        } else if let Some(Immediate { register, bits, is_disguised: false }) =
            Immediate::of(&instruction, &code.slots.at(position))
        {
            moves.entry(bits.into()).or_default().extend(is_plain.then_some(Move { position, register }));
        }
    }
    let moves_of = |address: u64| moves.get(&address).map_or(&[][..], Vec::as_slice);

    // A relocation or a `LEPC` with a target gives these.
    let relocated = catalog.sections[section].relocations.iter();
    let relocated = relocated.filter_map(|relocation| own_address(catalog, section, relocation));
    let is_lepc = |position: usize| code.instruction(position).is_some_and(|lepc| lepc.operation() == Operation::LEPC);
    let loaded = code.references.iter().filter(|reference| is_lepc(reference.0)).map(|reference| reference.1 as u64);
    let named: HashSet<u64> = relocated.chain(loaded).collect();
    let returns = return_registers(code);

    for (index, call) in calls.iter().enumerate().filter(|(_, call)| !named.contains(&code.end_of(call.position))) {
        let (address, earliest) =
            (code.end_of(call.position), index.checked_sub(1).map_or(0, |last| calls[last].position));
        let lepc = own_positions[..own_positions.partition_point(|&lepc| lepc < call.position)].last();
        if let Some(&lepc) = lepc.filter(|&&lepc| lepc >= earliest) {
            // The return address is the `LEPC`'s, plus the difference of two numbers.
            let own = code.slots.at(lepc).address;
            let only = |address| {
                only_one(moves_of(address).iter().filter(|one| (lepc..call.position).contains(&one.position)))
            };
            if let Some((first, second)) = only(own).zip(only(address)) {
                holders
                    .operands
                    .extend([(first.position, Held::OwnPosition(own)), (second.position, Held::Number(address))]);
                own_positions.retain(|&other| other != lepc);
                continue;
            }
        }
        let callee = call.targets.first().map(|&target| (target, function_of(code, target)));
        // The compiler also leaves loops with a `CALL` that never returns. Not every subroutine has a symbol.
        let is_subroutine = callee.is_none_or(|(target, function)| {
            code.functions[function].0 == target || !(returns[function].is_empty() || leaves_loop(code, call))
        });
        let is_returned_through =
            |one: &Move| callee.is_some_and(|(_, function)| returns[function].contains(&one.register));
        let candidates = moves_of(address);
        let mut reaching: Vec<_> = candidates
            .iter()
            .take(MOST_MOVES)
            .filter(|one| reaches_unread(code, one, |position, _| position == call.position))
            .collect();
        if reaching.is_empty() {
            // A subroutine that is called from one place may load the address itself.
            let is_in_callee =
                |one: &&Move| callee.is_some_and(|(_, function)| function_of(code, one.position) == function);
            let is_return = |_, instruction: &Instruction| instruction.flow() == Flow::Return;
            let own = candidates.iter().take(MOST_MOVES).filter(is_in_callee).filter(|one| is_returned_through(one));
            reaching.extend(own.filter(|one| reaches_unread(code, one, is_return)));
        }
        let is_one_register = |moves: &[&Move]| moves.iter().all(|one| one.register == moves[0].register);
        if !is_subroutine || !is_one_register(&reaching) {
            reaching.retain(|one| is_returned_through(one));
        }
        if !reaching.is_empty() && is_one_register(&reaching) && candidates.len() <= MOST_MOVES {
            holders.operands.extend(reaching.iter().map(|one| (one.position, Held::Number(address))));
        } else if is_subroutine || !reaching.is_empty() {
            holders.pin(Some(address), "the call before it returns here, and what holds that address was not found");
        }
    }
    if let Some(&lepc) = own_positions.first() {
        let address = code.slots.at(lepc).address;
        holders.pin(None, &format!("it is not known what the LEPC at {address:#x} counts from its own address"));
    }
}

/// Its guard picks between it and the branch after it.
fn leaves_loop(code: &Code<'_>, call: &Jump) -> bool {
    let next = code.jump_at(call.position + 1).filter(|next| next.kind == JumpKind::Branch);
    call.is_conditional && next.is_some_and(|next| !next.is_conditional)
}

fn function_of(code: &Code<'_>, position: usize) -> usize {
    code.functions.partition_point(|function| function.0 <= position) - 1
}

fn only_one<T>(mut items: impl Iterator<Item = T>) -> Option<T> {
    items.next().filter(|_| items.next().is_none())
}

/// For each function, the registers that it returns through.
fn return_registers(code: &Code<'_>) -> Vec<HashSet<Register>> {
    let mut registers = vec![HashSet::default(); code.functions.len()];
    for jump in code.jumps.iter().filter(|jump| jump.kind == JumpKind::Return) {
        let function = function_of(code, jump.position);
        let read = code.instruction(jump.position).into_iter().flat_map(|instruction| instruction.reads());
        registers[function].extend(read.map(|access| access.first));
    }
    registers
}

/// Whether the number gets to a goal, and nothing on the way has another use for it.
fn reaches_unread(code: &Code<'_>, start: &Move, is_goal: impl Fn(usize, &Instruction) -> bool) -> bool {
    let holds = |access: Access| access.registers().any(|register| register == start.register);
    let (mut seen, mut pending, mut arrives) = (HashSet::default(), vec![start.position + 1], false);
    while let Some(position) = pending.pop() {
        let Some(instruction) =
            (position < code.slots.len() && seen.insert(position)).then(|| code.instruction(position)).flatten()
        else {
            continue;
        };
        if is_goal(position, &instruction) {
            arrives = true;
        } else if instruction.reads().any(holds) || seen.len() > REACH {
            return false;
        } else if instruction.guard().is_some() || !instruction.writes().any(holds) {
            let jump = code.jump_at(position);
            pending
                .extend(jump.filter(|jump| jump.kind == JumpKind::Branch).into_iter().flat_map(|jump| &jump.targets));
            pending.extend(jump.is_none_or(Jump::continues).then_some(position + 1));
        }
    }
    arrives
}
