//! Finds the few earlier texts that a new one could repeat, without comparing it with each.
//!
//! Each text sets one of 512 bits for each hash in its sample. A hash that two texts share finds its
//! bit set, so counting set bits never underestimates what they share: the index may name a text that
//! is not similar, and never misses one that is. It takes about 90 bytes a text.

use super::{SAMPLE_SIZE, Sketch};

const BITS: usize = 512;
/// The texts in one block. They are counted side by side, one in each bit of a word.
const LANES: usize = 64;
/// The binary digits of each text's count. A sample is smaller than 2 to this power.
const DIGITS: usize = 7;

/// The outlines of texts, each under a number. A number may be added again with another text.
#[derive(Default)]
pub(crate) struct RepeatIndex {
    blocks: Vec<Block>,
}

struct Block {
    /// For each bit, the texts that have it set.
    columns: Box<[u64; BITS]>,
    texts: Vec<Text>,
    /// The start of each text's digest, and of its title's, apart so that they are searched quickly.
    digests: Vec<u32>,
    titles: Vec<u32>,
}

struct Text {
    number: u64,
    sample_size: u8,
}

impl RepeatIndex {
    pub(crate) fn add(&mut self, number: u64, body: &Sketch, title: Option<&Sketch>) {
        let mut block = self.blocks.pop_if(|block| block.texts.len() < LANES).unwrap_or_else(Block::new);
        let lane = 1 << block.texts.len();
        body.sample.iter().for_each(|hash| block.columns[*hash as usize % BITS] |= lane);
        block.texts.push(Text { number, sample_size: body.sample.len().min(SAMPLE_SIZE) as u8 });
        block.digests.push(short_digest(body));
        block.titles.push(title.map_or(0, short_digest));
        self.blocks.push(block);
    }

    /// Frees most of what was added under numbers below `number`.
    pub(crate) fn forget_below(&mut self, number: u64) {
        self.blocks.retain(|block| block.texts.iter().any(|text| text.number >= number));
    }

    /// The numbers, highest first, of at least those texts that are the same as `body`, have the same
    /// title, or reach `similarity`.
    pub(crate) fn candidates(&self, body: &Sketch, title: Option<&Sketch>, similarity: f64) -> Vec<u64> {
        let bits: Vec<usize> =
            body.sample.iter().take(SAMPLE_SIZE).map(|hash| *hash as usize % BITS).collect();
        let may_reach = |shared, theirs| best_similarity(shared, bits.len(), theirs) >= similarity;
        // For a given number of shared hashes, a text that has no others is the most similar.
        let needed = (0..=bits.len()).find(|shared| may_reach(*shared, *shared));
        let (digest, title) = (short_digest(body), title.map(short_digest));
        let mut found = Vec::new();
        for block in &self.blocks {
            let mut lanes = needed.map_or(0, |needed| block.having(&bits, needed));
            while lanes != 0 {
                let lane = lanes.trailing_zeros();
                lanes &= lanes - 1;
                let Some(text) = block.texts.get(lane as usize) else { break };
                let shared = bits.iter().filter(|bit| block.columns[**bit] >> lane & 1 == 1).count();
                found.extend(may_reach(shared, text.sample_size.into()).then_some(text.number));
            }
            found.extend(block.equal(&block.digests, Some(digest)).chain(block.equal(&block.titles, title)));
        }
        found.sort_unstable_by(|a, b| b.cmp(a));
        found.dedup();
        found
    }
}

impl Block {
    fn new() -> Self {
        let (digests, titles) = (Vec::with_capacity(LANES), Vec::with_capacity(LANES));
        Self { columns: Box::new([0; BITS]), texts: Vec::with_capacity(LANES), digests, titles }
    }

    /// The lanes in which at least `needed` of `bits` are set.
    fn having(&self, bits: &[usize], needed: usize) -> u64 {
        if needed == 0 {
            return u64::MAX;
        }
        // All 64 counts are added at once, one binary digit in each word. Each starts `needed` short of
        // overflowing, so a carry out of the last digit marks a text that has enough.
        let start = (1 << DIGITS) - needed;
        let mut digits: [u64; DIGITS] =
            std::array::from_fn(|place| if start >> place & 1 == 1 { u64::MAX } else { 0 });
        let mut overflowed = 0;
        for bit in bits {
            let (mut carry, mut place) = (self.columns[*bit], 0);
            while carry != 0 && place < DIGITS {
                (digits[place], carry) = (digits[place] ^ carry, digits[place] & carry);
                place += 1;
            }
            overflowed |= carry;
        }
        overflowed
    }

    /// The numbers of the texts whose place in `digests` holds `wanted`.
    fn equal<'a>(&'a self, digests: &'a [u32], wanted: Option<u32>) -> impl Iterator<Item = u64> + 'a {
        let searched = if wanted.is_some_and(|wanted| digests.contains(&wanted)) { digests } else { &[] };
        let pairs = searched.iter().zip(&self.texts);
        pairs.filter(move |(digest, _)| Some(**digest) == wanted).map(|(_, text)| text.number)
    }
}

/// The highest [`Sketch::similarity`] of samples of these sizes that share at most `shared` hashes.
fn best_similarity(shared: usize, ours: usize, theirs: usize) -> f64 {
    let shared = shared.min(theirs);
    // If one sample is full, the other is compared only up to that one's last hash, which at best leaves just
    // the shared hashes.
    let compared = if ours.max(theirs) >= SAMPLE_SIZE { SAMPLE_SIZE + shared } else { ours + theirs };
    2.0 * shared as f64 / compared.max(1) as f64
}

fn short_digest(sketch: &Sketch) -> u32 {
    sketch.digest.get(..8).and_then(|hex| u32::from_str_radix(hex, 16).ok()).unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    /// Texts of very different lengths, half of them an earlier one with some words changed or cut.
    fn texts(seed: u64, count: usize, vocabulary: f64) -> Vec<Sketch> {
        let (mut rng, mut texts) = (fastrand::Rng::with_seed(seed), Vec::<Vec<u32>>::new());
        for _ in 0..count {
            let word = |rng: &mut fastrand::Rng| vocabulary.powf(rng.f64()) as u32;
            let text = if texts.is_empty() || rng.bool() {
                (0..100f64.powf(rng.f64()) as usize).map(|_| word(&mut rng)).collect()
            } else {
                let (earlier, changed) = (&texts[rng.usize(..texts.len())], rng.f64() / 2.0);
                let kept = earlier.iter().skip(rng.usize(..=earlier.len() / 3));
                kept.map(|old| if rng.f64() < changed { word(&mut rng) } else { *old }).collect()
            };
            texts.push(text);
        }
        texts
            .iter()
            .map(|words| Sketch::of(&words.iter().map(|word| format!("w{word} ")).collect::<String>()))
            .collect()
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(7), cases: 8, ..ProptestConfig::default() })]

        #[test]
        fn the_index_names_every_text_that_a_scan_finds(seed: u64, vocabulary in 20.0..5_000.0) {
            let (all, mut index) = (texts(seed, 140, vocabulary), RepeatIndex::default());
            let title = |at: usize| at.is_multiple_of(3).then(|| &all[at % 30]);
            for (at, new) in all.iter().enumerate() {
                let threshold = [0.0, 0.3, 0.6, 0.6, 0.6, 0.85, 1.0][at % 7];
                let resembles = |old: &usize| {
                    new.similarity(&all[*old]) >= threshold || title(at).zip(title(*old)).is_some_and(|(a, b)| a.is_same(b))
                };
                let named = index.candidates(new, title(at), threshold).into_iter().map(|number| number as usize);
                prop_assert_eq!(named.filter(resembles).collect::<Vec<_>>(), (0..at).rev().filter(resembles).collect::<Vec<_>>());
                index.add(at as u64, new, title(at));
            }
        }
    }

    #[test]
    fn few_unrelated_texts_are_named_and_old_blocks_are_freed() {
        let (all, mut index) = (texts(1, 300, 5_000.0), RepeatIndex::default());
        all.iter().enumerate().for_each(|(at, text)| index.add(at as u64, text, None));
        let named: usize =
            texts(2, 20, 5_000.0).iter().map(|new| index.candidates(new, None, 0.6).len()).sum();
        assert!(named < 20 * 300 / 50, "{named}");
        index.forget_below(200);
        assert_eq!(index.candidates(&all[0], None, 0.0), (192..300).rev().collect::<Vec<_>>());
    }
}
