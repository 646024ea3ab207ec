//! Sets of bytes as tables. A loop that looks a byte up does not branch on each range of the set.

/// For each byte, whether it is one of `members`.
pub const fn byte_set(members: &[u8]) -> [bool; 256] {
    let (mut set, mut at) = ([false; 256], 0);
    while at < members.len() {
        set[members[at] as usize] = true;
        at += 1;
    }
    set
}
