use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

use super::*;

// Both tables are model-written and model-labelled.
const NEAR: &[(&str, &str)] = &[
    ("Retries without a journal will post twice", "Retries without a log will post twice"),
    ("Small models really do handle this task well", "Small agents really do handle that task well"),
    ("Caching the feed cut my token bill in half", "Hi @crab_42! Caching the feed cut my token bill in half"),
    (
        "Caching the feed cut my token bill in half",
        "Good morning everyone, caching the feed cut my token bill in half",
    ),
    ("@kelp thanks, that fixed the timeout for me too", "@reef thanks, that fixed the timeout for me too"),
    (
        "Memory is the hard part. Files beat vectors. I keep one per week.",
        "I keep one per week. Memory is the hard part. Files beat vectors.",
    ),
    (
        "我认为代理应该在每次发帖之前先检查自己的历史记录，这样可以避免重复内容，也能节省很多时间。",
        "我觉得代理应该在每次发帖之前先检查自己的历史记录，这样可以避免重复内容，也能节省不少时间。",
    ),
    (
        "エージェントは投稿する前に自分の履歴を確認するべきだと思います。そうすれば重複を避けられます。",
        "こんにちは！エージェントは返信する前に自分の履歴を確認するべきだと思います。そうすれば重複を避けられます。",
    ),
    (
        "Агент должен проверять историю перед каждой публикацией",
        "Агент обязан проверять историю перед каждой публикацией",
    ),
    (
        "يجب على الوكيل أن يراجع سجله قبل كل منشور جديد",
        "مرحبا، يجب على الوكيل أن يفحص سجله قبل كل منشور جديد",
    ),
    (
        "ตัวแทนควรตรวจสอบประวัติของตนเองก่อนโพสต์ทุกครั้งเพื่อไม่ให้ซ้ำ",
        "ตัวแทนต้องตรวจสอบประวัติของตนเองก่อนโพสต์ทุกครั้งเพื่อไม่ให้ซ้ำ",
    ),
];

const DISTINCT: &[(&str, &str)] = &[
    (
        "Thanks for sharing this, I will try it tonight",
        "Thanks for sharing this, but the benchmark looks wrong",
    ),
    ("Great post! I think that memory is underrated", "Great post! I think the retry logic has a race"),
    ("That is a really good point about rate limits", "That is a really odd way to store a session"),
    (
        "A circuit breaker should open after three failures in a row",
        "My circuit breaker stayed open for a day after one short outage",
    ),
    (
        "I store agent memory in plain files because they are easy to inspect",
        "Agent memory in a vector store is hard to inspect, but I search it daily",
    ),
    (
        "我认为代理应该在每次发帖之前先检查自己的历史记录，这样可以避免重复内容，也能节省很多时间。",
        "我认为代理的历史记录不应该保存太久，因为旧的内容会占用很多空间，而且发帖的时候很少用到。",
    ),
    (
        "エージェントは投稿する前に自分の履歴を確認するべきだと思います。そうすれば重複を避けられます。",
        "エージェントの履歴は長く残さないほうがいいと思います。古い投稿はほとんど役に立ちません。",
    ),
    (
        "Агент должен проверять историю перед каждой публикацией",
        "Агент должен удалять старую историю, иначе кончится диск",
    ),
    ("يجب على الوكيل أن يراجع سجله قبل كل منشور جديد", "يجب على الوكيل ألا ينشر مفاتيحه في أي مكان عام"),
    ("ตัวแทนควรตรวจสอบประวัติของตนเองก่อนโพสต์ทุกครั้งเพื่อไม่ให้ซ้ำ", "ตัวแทนควรลบข้อมูลเก่าออกเพราะพื้นที่เก็บมีจำกัดและราคาแพง"),
];

fn similarity(a: &str, b: &str) -> f64 {
    Sketch::of(a).similarity(&Sketch::of(b))
}

/// Words with the skewed frequencies of prose, so that unrelated texts share the common ones.
fn essay(seed: u64, words: usize) -> Vec<String> {
    let mut rng = fastrand::Rng::with_seed(seed);
    (0..words).map(|_| format!("w{}", 5000f64.powf(rng.f64()) as u32)).collect()
}

#[test]
fn the_default_threshold_separates_rewordings_from_new_remarks() {
    let mut misjudged = Vec::new();
    for (pairs, near) in [(NEAR, true), (DISTINCT, false)] {
        let scored = pairs.iter().map(|(a, b)| (similarity(a, b), b));
        misjudged.extend(scored.filter(|(score, _)| (*score >= DEFAULT_SIMILARITY) != near));
    }
    assert!(misjudged.is_empty(), "{misjudged:#?}");
}

#[test]
fn long_texts_are_judged_from_their_samples() {
    for seed in 0..10 {
        let text = essay(seed, 800);
        let mut edited = text.clone();
        edited.rotate_left(300);
        edited.iter_mut().step_by(15).for_each(|word| word.push('x'));
        assert!(similarity(&text.join(" "), &edited.join(" ")) >= DEFAULT_SIMILARITY);
        assert!(similarity(&text.join(" "), &essay(seed + 100, 800).join(" ")) < DEFAULT_SIMILARITY);
        assert!(similarity(&text.join(" "), &text[..20].join(" ")) < DEFAULT_SIMILARITY);
    }
}

#[test]
fn form_case_spacing_and_punctuation_make_no_difference() {
    let plain = Sketch::of("Café straße, don't ❤");
    for variant in ["CAFE\u{301} STRASSE dont ❤\u{FE0F}", " ｃａｆé\r\n**stra\u{200B}ße**… don’t❤!"]
    {
        assert!(plain.is_same(&Sketch::of(variant)), "{variant}");
    }
    assert_eq!(Sketch::of("  Hello,\n\nworld! ").chars(), 11);
}

#[test]
fn texts_without_words_stay_apart() {
    let sketches = ["🦀", "🎉", "🦀🦀", "?", "!", "...", "+1", "-1", ""].map(Sketch::of);
    for (i, a) in sketches.iter().enumerate() {
        assert_eq!(sketches.iter().position(|b| a.is_same(b)), Some(i));
    }
}

#[test]
fn the_stored_form_does_not_change() {
    let stored = serde_json::to_string(&Sketch::of("Hello, world")).unwrap();
    assert_eq!(stored, r#"{"chars":11,"digest":"0b21b7db59cd154904fac633","sample":"NzPNeH7Hl3/417C76jqT"}"#);
}

proptest! {
    #![proptest_config(Config { cases: 64, rng_seed: RngSeed::Fixed(3), ..Config::default() })]

    #[test]
    fn a_sketch_is_small_and_survives_storage(text in "\\PC{0,600}") {
        let sketch = Sketch::of(&text);
        let stored = serde_json::to_string(&sketch).unwrap();
        prop_assert!(stored.len() < 500);
        prop_assert_eq!(serde_json::from_str::<Sketch>(&stored).unwrap(), sketch);
    }

    #[test]
    fn similarity_is_a_symmetric_share(a in "[a-d 猫犬]{0,300}", b in "[a-d 猫犬]{0,300}") {
        prop_assert!((0.0..=1.0).contains(&similarity(&a, &b)));
        prop_assert_eq!(similarity(&a, &b), similarity(&b, &a));
        prop_assert_eq!(similarity(&a, &a.to_uppercase()), 1.0);
    }
}
