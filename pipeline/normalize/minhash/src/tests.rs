//! Signatures and groups against the exact Jaccard index, on seeded random texts.

use std::cell::Cell;
use std::collections::HashSet;

use fastrand::Rng;

use crate::signature::similarity;
use crate::{Duplicate, Signature, decode, encode, find_duplicates, signature_of};

type Words = Vec<u32>;

fn words(random: &mut Rng, count: usize) -> Words {
    (0..count).map(|_| random.u32(..)).collect()
}

fn edited(random: &mut Rng, original: &Words, edits: usize) -> Words {
    let mut words = original.clone();
    (0..edits).for_each(|_| words[random.usize(..original.len())] = random.u32(..));
    words
}

fn sign(words: &Words) -> Signature {
    signature_of(&words.iter().map(|word| format!("{word:x} ")).collect::<String>()).unwrap()
}

fn jaccard(a: &Words, b: &Words) -> f64 {
    let [a, b] = [a, b].map(|words| words.windows(5).collect::<HashSet<_>>());
    a.intersection(&b).count() as f64 / a.union(&b).count() as f64
}

fn duplicates(texts: &[Words]) -> Vec<Duplicate> {
    let signatures: Vec<Signature> = texts.iter().map(sign).collect();
    find_duplicates(&signatures.iter().collect::<Vec<_>>(), &|| false).unwrap()
}

/// For each text, the one that is kept in its place.
fn kept(found: &[Duplicate], count: usize) -> Vec<usize> {
    let mut kept: Vec<usize> = (0..count).collect();
    found.iter().for_each(|duplicate| kept[duplicate.index as usize] = duplicate.of as usize);
    kept
}

#[test]
fn a_signature_never_changes() {
    let stored = encode(&signature_of("The ferry leaves at noon. Паром 渡し船は正午に出る").unwrap());
    assert_eq!((stored.len(), &stored[..24]), (256, "F2q7iK8licmu2Wsvy9puJ5N2"));
    assert_eq!(decode(&stored).map(|signature| encode(&signature)).as_ref(), Some(&stored));
    for other in ["", &stored[4..], &format!("{stored}AAAA"), &"é".repeat(128)] {
        assert_eq!(decode(other), None);
    }
}

#[test]
fn only_words_and_their_order_count() {
    for (a, b) in [
        ("Don't miss the ferry: it leaves at noon!", "don’t MISS the fer\u{ad}ry\n it leaves — at\u{a0}noon"),
        ("ΟΔΟΣ Паром FÄHRE IŞIK", "οδος, паром, fähre, ışık"),
        ("渡し船は、正午に出る。", "渡し船 は正午に\n出る"),
        ("ha ha ha ha ha", &"ha ".repeat(200_000)),
    ] {
        assert_eq!(signature_of(a).unwrap(), signature_of(b).unwrap(), "{a}");
    }
    for (a, b) in [("ferry", "fairy"), ("dog bites man", "man bites dog"), ("a b", "ab"), ("कम", "क्म"), ("1", "2")]
    {
        assert!(similarity(&signature_of(a).unwrap(), &signature_of(b).unwrap()) < 0.1, "{a}");
    }
    assert_eq!([signature_of(""), signature_of(" — … \u{ad}❤\u{fe0f}")], [None, None]);
}

#[test]
fn one_changed_character_is_a_small_edit_in_a_script_without_spaces() {
    let mut random = Rng::with_seed(1);
    for script in ['一'..='龥', 'ぁ'..='ん', 'ァ'..='ン', 'ก'..='ฮ'] {
        let mut text: Vec<char> = (0..300).map(|_| random.char(script.clone())).collect();
        let before = signature_of(&String::from_iter(&text)).unwrap();
        text.remove(100);
        assert!((0.94..1.0).contains(&similarity(&before, &signature_of(&String::from_iter(text)).unwrap())));
    }
}

#[test]
fn the_estimate_is_unbiased_and_close_at_any_length() {
    let mut random = Rng::with_seed(2);
    for length in [30, 200, 1000, 8000] {
        let error = |_| {
            let original = words(&mut random, length);
            let copy = edited(&mut random, &original, length.div_ceil(45));
            similarity(&sign(&original), &sign(&copy)) - jaccard(&original, &copy)
        };
        let errors: Vec<f64> = (0..100).map(error).collect();
        let deviation = (errors.iter().map(|error| error * error).sum::<f64>() / 100.0).sqrt();
        let bias = errors.iter().sum::<f64>() / 100.0;
        assert!(bias.abs() < 0.005 && deviation < 0.02, "{length} words: {bias}, {deviation}");
    }
}

#[test]
fn close_pairs_share_a_group_and_no_member_is_far_from_the_kept_text() {
    let (mut random, mut texts) = (Rng::with_seed(3), Vec::new());
    for _ in 0..200 {
        let mut family = vec![words(&mut random, 400)];
        for _ in 1..8 {
            let (parent, edits) = (random.usize(..family.len()), random.usize(..12));
            family.push(edited(&mut random, &family[parent], edits));
        }
        random.shuffle(&mut family);
        texts.extend(family);
    }
    let found = duplicates(&texts);
    let kept = kept(&found, texts.len());
    for &Duplicate { index, of, similarity } in &found {
        assert!(of < index && kept[of as usize] == of as usize && similarity >= 0.75);
        assert!(jaccard(&texts[index as usize], &texts[of as usize]) > 0.69);
    }
    let pairs = (0..texts.len()).flat_map(|a| (a / 8 * 8..a).map(move |b| (a, b)));
    let close: Vec<_> = pairs.filter(|&(a, b)| jaccard(&texts[a], &texts[b]) > 0.9).collect();
    let split = close.iter().filter(|&&(a, b)| kept[a] != kept[b]).count();
    assert!(close.len() > 500 && split * 100 < close.len(), "{split} of {}", close.len());
}

#[test]
fn a_long_chain_of_edits_is_cut() {
    let text = words(&mut Rng::with_seed(4), 1500);
    let texts: Vec<Words> = text.windows(500).step_by(5).map(<[u32]>::to_vec).collect();
    let found = duplicates(&texts);
    assert!(found.len() > texts.len() * 4 / 5, "{}", found.len());
    assert!(found.iter().all(|it| jaccard(&texts[it.index as usize], &texts[it.of as usize]) > 0.7));
}

#[test]
fn among_the_pages_of_one_template_only_real_duplicates_are_found() {
    let mut random = Rng::with_seed(5);
    let template = words(&mut random, 160);
    let mut texts: Vec<Words> = (0..20_000).map(|_| [template.clone(), words(&mut random, 42)].concat()).collect();
    assert!((0.64..0.66).contains(&jaccard(&texts[0], &texts[1])));
    for original in 0..500 {
        texts.push([texts[original].clone(), words(&mut random, 20)].concat());
    }
    let found = duplicates(&texts);
    assert!(found.iter().all(|it| it.index == it.of + 20_000));
    assert!(found.len() >= 495, "{}", found.len());
}

#[test]
fn many_nearly_equal_texts_are_one_group() {
    let mut random = Rng::with_seed(6);
    let original = words(&mut random, 150);
    let texts: Vec<Words> = (0..20_000).map(|index| edited(&mut random, &original, index % 2)).collect();
    assert!(kept(&duplicates(&texts), texts.len()).iter().all(|&kept| kept == 0));
}

#[test]
fn it_stops_at_whichever_check_is_cancelled() {
    let original = words(&mut Rng::with_seed(7), 100);
    let signatures = [sign(&original), sign(&original[1..].to_vec())];
    let run = |allowed: u32| {
        let checks = Cell::new(0);
        (find_duplicates(&signatures.each_ref(), &|| checks.replace(checks.get() + 1) == allowed), checks.get())
    };
    let (found, checks) = run(u32::MAX);
    assert_eq!((found.map(|found| found.len()), checks > 24), (Some(1), true));
    (0..checks).for_each(|allowed| assert_eq!(run(allowed), (None, allowed + 1)));
    assert_eq!(find_duplicates(&[], &|| false), Some(Vec::new()));
}
