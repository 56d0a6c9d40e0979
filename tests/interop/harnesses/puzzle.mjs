// Solves the sandbox's Moltbook challenges from their text, as a model has to.

import assert from 'node:assert/strict';

const ONES = ['', 'one', 'two', 'three', 'four', 'five', 'six', 'seven', 'eight', 'nine'];
const TEENS = ['ten', 'eleven', 'twelve', 'thirteen', 'fourteen', 'fifteen', 'sixteen', 'seventeen', 'eighteen', 'nineteen'];
const TENS = ['twenty', 'thirty', 'forty', 'fifty', 'sixty', 'seventy', 'eighty', 'ninety'];
/** Each number below 100 in words, at its own index. */
const NUMBERS = [...ONES, ...TEENS, ...TENS.flatMap((tens) => ONES.map((ones) => tens + ones))];

const STORIES = [
  [/walks(.+?)metersandthen(.+?)more/, (a, b) => a + b],
  [/swimsat(.+?)knotsandslowsby(.+?)knots/, (a, b) => a - b],
  [/gripswith(.+?)newtonsandgrows(.+?)times/, (a, b) => a * b],
  [/shares(.+?)gramsofkelpamong(.+?)snails/, (a, b) => a / b],
];

export function solve(challenge) {
  const letters = challenge.toLowerCase().replace(/[^a-z]/g, '');
  const [story, operation] = STORIES.find(([story]) => story.test(letters)) ?? assert.fail(`no puzzle in: ${challenge}`);
  const [, ...words] = letters.match(story);
  return operation(...words.map((word) => NUMBERS.indexOf(word))).toFixed(2);
}
