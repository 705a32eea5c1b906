import js from '@eslint/js';
import { defineConfig } from 'eslint/config';
import globals from 'globals';
import typescript from 'typescript-eslint';

export default defineConfig(
  { ignores: ['**/target', '**/dist', 'web/build'] },
  js.configs.recommended,
  typescript.configs.recommended,
  // Tests hold code for both: they run in Node, and send functions into the page.
  { languageOptions: { globals: { ...globals.node, ...globals.browser } } },
);
