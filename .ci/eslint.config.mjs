import js from '@eslint/js';
import globals from 'globals';

// Patterns are relative to the project's root, where .ci/lint runs eslint.
export default [
  js.configs.recommended,
  {
    linterOptions: { reportUnusedDisableDirectives: 'error' },
    rules: {
      eqeqeq: ['error', 'smart'],
      'no-eval': 'error',
      'no-var': 'error',
      'no-unused-vars': ['error', { ignoreRestSiblings: true, argsIgnorePattern: '^_' }],
      'prefer-const': ['error', { destructuring: 'all' }],
    },
  },
  {
    files: ['host/monitor/**'],
    languageOptions: { globals: { ...globals.browser, Dygraph: 'readonly' } },
    rules: {
      'no-restricted-properties': [
        'error',
        ...['innerHTML', 'outerHTML', 'insertAdjacentHTML'].map((property) => ({
          property,
          message: 'Names and help text must stay text.',
        })),
      ],
    },
  },
  {
    files: ['tests/**', '.ci/**'],
    languageOptions: { globals: globals.node },
    rules: { 'no-control-regex': 'off', 'no-regex-spaces': 'off' },
  },
];
