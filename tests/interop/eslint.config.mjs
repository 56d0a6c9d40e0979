import js from '@eslint/js';
import globals from 'globals';

export default [
  { ignores: ['.cache'] },
  js.configs.recommended,
  { languageOptions: { globals: globals.nodeBuiltin }, rules: { 'no-unused-vars': ['error', { ignoreRestSiblings: true, argsIgnorePattern: '^_' }] } },
  // These hand functions to Chromium, which runs them in the page.
  { files: ['dashboard/*.mjs', 'support/browser.mjs'], languageOptions: { globals: { document: 'readonly', window: 'readonly' } } },
];
